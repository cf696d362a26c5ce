"""By tissue, human genes that it expresses abundantly and other tissues barely.

The lists are model-labelled from general biological knowledge. They favor the tissue's main cell type, which
cultures and organoids retain. Tissues that share their most abundant products share a list.
"""

from functools import cache

import pandas as pd

from speciesbridge.genes.orthologs import map_to_human
from speciesbridge.genes.tables import HUMAN_NOMENCLATURE_SPECIES, read_column
from speciesbridge.model.membership import is_member

LEUKOCYTE_TISSUE = "blood or lymphoid tissue"
_MARKERS = {
    "adipose tissue": "ADIPOQ PLIN1 FABP4 CIDEC LEP LIPE PLIN4 GPD1 CFD TRARG1 RBP4 LPL AQP7 CIDEA",
    LEUKOCYTE_TISSUE: (
        "PTPRC CORO1A LAPTM5 RAC2 SELL CD52 LCP1 CD37 CD53 ARHGDIB HCLS1 SELPLG ITGB2 CSF3R NCF2 IL2RG CD3D "
        "LTB MYO1F CYTIP"
    ),
    "brain": (
        "SNAP25 SYT1 GFAP PLP1 MBP STMN2 NEFL SLC1A2 GPM6A GAP43 SYN1 NRGN MOBP STMN3 KIF5A ALDOC SNCB "
        "SH3GL2 RTN1 SYP"
    ),
    "heart": "MYH6 TNNT2 TNNI3 MYBPC3 NPPA NPPB RYR2 ACTC1 PLN CASQ2 NKX2-5 MYL7 MYL4 NEBL ANKRD1",
    "intestine": (
        "LGALS4 KRT20 CDH17 CDX1 CDX2 GPA33 MUC2 MUC13 TFF3 PHGR1 VIL1 FCGBP SLC26A3 PIGR AGR2 TSPAN8 CLCA1 "
        "ZG16 CLDN7 REG4"
    ),
    "kidney": (
        "UMOD SLC12A1 SLC34A1 CDH16 NPHS2 NPHS1 KCNJ1 SLC12A3 AQP2 SLC22A6 SLC22A8 LRP2 CUBN MIOX FXYD2 PAX8 "
        "PAX2 KL TMEM52B KCNJ16"
    ),
    "liver": (
        "ALB APOA2 APOH AHSG FGA FGB FGG AMBP TTR APOC3 SERPINC1 HPX F2 GC PLG ITIH2 ITIH1 VTN HRG CPB2"
    ),
    "lung": "SFTPC SFTPB SFTPA1 SFTPD SCGB1A1 SCGB3A2 AGER NKX2-1 LAMP3 CLDN18 SLC34A2 NAPSA",
    "pancreas": "CPA1 CPA2 CPB1 CTRB1 CTRC CELA2A CELA3B PNLIP CLPS CEL PLA2G1B SYCN",
    "pancreatic islets": "INS GCG IAPP SST PPY G6PC2 SLC30A8 PDX1 NKX6-1 CHGA",
    "prostate": "KLK3 KLK2 KLK4 ACP3 MSMB NKX3-1 SLC45A3 TGM4 HOXB13 STEAP2 TRPM8 PMEPA1",
    "retina": "RHO SAG GNAT1 PDE6A PDE6B PDE6G RCVRN RBP3 PRPH2 CRX GNGT1 NRL",
    "skeletal muscle": (
        "ACTA1 MYH1 MYH2 TNNT3 TNNI2 TNNC2 MYL1 MYL11 NEB MYBPC1 MYBPC2 ATP2A1 RYR1 CASQ1 MYOZ1 CACNA1S"
    ),
    "skin or squamous epithelium": "KRT1 KRT10 KRT5 KRT14 KRT15 DSG1 DSC3 PKP1 LGALS7 DMKN KRTDAP SBSN",
    "stomach": "PGC GKN1 GKN2 ATP4A ATP4B TFF1 TFF2 MUC5AC LIPF CBLIF",
    "synovium or cartilage": "PRG4 COMP CRTAC1 CLIC5 HAS1 MMP3 CILP FMOD PRELP ACAN HAPLN1 CHAD",
    "testis": "PRM1 PRM2 TNP1 ODF1 SMCP AKAP4 LDHC PGK2 CRISP2 ACTL7A",
    "thyroid": "TG TPO TSHR IYD FOXE1 SLC26A4 DUOX2 SLC26A7",
}


@cache
def load_tissue_markers(species: str) -> pd.DataFrame:
    """A row for each marker's ortholog in `species`, with its `symbol`, `human` gene and `tissue`."""
    tissue_by_gene = {gene: tissue for tissue, genes in _MARKERS.items() for gene in genes.split()}
    symbols = set(tissue_by_gene)
    if species != "human":
        own, human = (read_column(f"{species}_orthologs", name) for name in ("symbol", "human"))
        candidates = set(own.filter(is_member(human, list(symbols))).to_pylist())
        symbols = candidates | symbols if species in HUMAN_NOMENCLATURE_SPECIES else candidates
    orthologs = map_to_human(sorted(symbols), species)["human"]
    symbols_by_gene: dict[str, list[str]] = {gene: [] for gene in tissue_by_gene}
    for symbol, gene in zip(orthologs.index.tolist(), orthologs.tolist(), strict=True):
        symbols_by_gene.get(gene, []).append(symbol)
    rows = [
        (tissue, gene, symbol) for gene, tissue in tissue_by_gene.items() for symbol in symbols_by_gene[gene]
    ]
    return pd.DataFrame(rows, columns=["tissue", "human", "symbol"], dtype=object)
