# limma-trend for signature.py. Arguments: `fit` or `command`, a data directory, the formula, the coefficient.
#   fit      times the fit of the log values in `values`, and prints the least wall and CPU seconds.
#   command  goes from the count file to the table, as `speciesbridge signature` does.
# Both write limma.tsv.
arguments <- commandArgs(TRUE)
suppressMessages({library(limma); library(data.table)})
get_path <- function(name) file.path(arguments[2], name)
sheet <- fread(get_path("design.tsv"))

fit_limma <- function(values) {
  design <- model.matrix(as.formula(arguments[3]), sheet)
  topTable(eBayes(lmFit(values, design), trend = TRUE), arguments[4], Inf, sort.by = "none")
}

if (arguments[1] == "fit") {
  genes <- readLines(get_path("genes"))
  values <- readBin(get_path("values"), "double", length(genes) * nrow(sheet))
  values <- matrix(values, length(genes), dimnames = list(genes, NULL))
  table <- fit_limma(values)  # also a warm-up: R loads code on first use
  times <- replicate(3, system.time(fit_limma(values)))
  cat(min(times["elapsed", ]), min(times["user.self", ] + times["sys.self", ]))
} else {
  counts <- edgeR::DGEList(as.matrix(fread(get_path("humans.tsv")), rownames = 1)[, sheet$sample])
  counts <- edgeR::calcNormFactors(counts[edgeR::filterByExpr(counts, group = sheet$arm), ])
  table <- fit_limma(edgeR::cpm(counts, log = TRUE))
}
fwrite(table, get_path("limma.tsv"), sep = "\t", row.names = TRUE)
