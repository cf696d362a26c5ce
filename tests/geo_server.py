"""A loopback server with GEO's directory layout, and writers for GEO's file formats."""

import gzip
import os
import re
import tempfile
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest import mock

import pandas as pd

from speciesbridge.io.geo.metadata import FIXED_COLUMNS

CAPTCHA = b"<!doctype html><html><head><title>Checking your browser - reCAPTCHA</title></head></html>"
DATA_SET = (
    "^DATASET = GDS507\n!dataset_platform = GPL97\n!dataset_sample_organism = Homo sapiens\n"
    "^SUBSET = GDS507_1\n!subset_description = RCC\n!subset_sample_id = GSM2\n!subset_type = state\n"
    "^DATASET = GDS507\n#GSM1 = Value for GSM1: First; src: kidney\n"
    "!dataset_table_begin\nID_REF\tIDENTIFIER\tGSM1\tGSM2\n1_at\tTP53\t1.5\tnull\n!dataset_table_end\n"
)


def _build_attributes(samples, platform, organism):
    """Yield (name, cell by sample) pairs. A column `!name` is that attribute; most are characteristics."""
    defaults = {"title": samples.index, "organism": organism, "platform": platform}
    samples = samples.assign(**{name: value for name, value in defaults.items() if name not in samples})
    yield "geo_accession", list(samples.index)
    for column, values in samples.fillna("").astype(str).items():
        if column.startswith("!"):
            yield column[1:].partition(":")[0], list(values)
            continue
        key = "" if column in FIXED_COLUMNS or column.startswith("characteristics") else f"{column}: "
        yield FIXED_COLUMNS.get(column, "characteristics_ch1"), [value and key + value for value in values]


def _format_rows(table):
    return table.to_csv(sep="\t", header=False, lineterminator="\n", float_format="%.6f")


def format_series_matrix(
    values,
    samples=None,
    *,
    accession="GSE1",
    platform="GPL1",
    organism="Homo sapiens",
    types=(),
    supplements=("counts.txt.gz",),
):
    """Format probes-by-samples `values` as a series matrix. Zero rows give a sequencing series.

    `types` are the series' types, and `supplements` the names of its files without the accession.
    """
    samples = pd.DataFrame(index=values.columns) if samples is None else samples.loc[values.columns]

    def format_line(name, cells):
        return "\t".join([name, *(f'"{cell}"' for cell in cells)]) + "\n"

    if "!type" not in samples:
        samples = samples.assign(**{"!type": "RNA" if len(values) else "SRA"})
    urls = [f"ftp://ftp.ncbi.nlm.nih.gov/geo/{get_supplement_path(f'{accession}_{x}')}" for x in supplements]
    return "".join(
        [
            format_line("!Series_title", ["A simulated series"]),
            format_line("!Series_geo_accession", [accession]),
            *(format_line("!Series_type", [name]) for name in types),
            *(format_line("!Series_supplementary_file", [url]) for url in urls),
            "\n",
            *(
                format_line(f"!Sample_{name}", cells)
                for name, cells in _build_attributes(samples, platform, organism)
            ),
            "!series_matrix_table_begin\n",
            format_line('"ID_REF"', values.columns),
            _format_rows(values),
            "!series_matrix_table_end\n",
        ]
    )


def _format_platform_table(symbols, column):
    comments = f"#ID = probe\n#{column} = gene\n"
    return f"{comments}!platform_table_begin\nID\t{column}\n{_format_rows(symbols)}!platform_table_end\n"


def format_platform_annotation(symbols, *, platform="GPL1"):
    """Format symbols by probe as a GPL.annot file."""
    return f"^Annotation\n!Annotation_platform = {platform}\n" + _format_platform_table(
        symbols, "Gene symbol"
    )


def format_platform_record(symbols, *, platform="GPL1", column="Gene Symbol"):
    """Format symbols by probe as a submitter's platform record."""
    return f"^PLATFORM = {platform}\n!Platform_geo_accession = {platform}\n" + _format_platform_table(
        symbols, column
    )


def format_soft_family(
    values, samples, symbols, *, accession="GSE1", platform="GPL1", organism="Homo sapiens"
):
    """Format a SOFT family. A `platform` column in `samples` assigns samples to platforms."""
    attributes = list(_build_attributes(samples, platform, organism))
    parts = [f"^DATABASE = GeoMiame\n^SERIES = {accession}\n"]
    parts += [f"!Series_sample_id = {sample}\n" for sample in samples.index]
    parts += [
        format_platform_record(symbols, platform=platform_id)
        for platform_id in dict.fromkeys(dict(attributes)["platform_id"])
    ]
    for index, sample in enumerate(samples.index):
        parts += [f"^SAMPLE = {sample}\n"]
        parts += [f"!Sample_{name} = {cells[index]}\n" for name, cells in attributes if cells[index]]
        parts += ["#ID_REF = probe\n#VALUE = signal\n"]
        parts += [f"!sample_table_begin\nID_REF\tVALUE\n{_format_rows(values[sample])}!sample_table_end\n"]
    return "".join(parts)


def get_remote_directory(accession):
    kind = {"GSE": "series", "GDS": "datasets", "GPL": "platforms", "GSM": "samples"}[accession[:3]]
    return f"{kind}/{re.sub(r'[0-9]{1,3}$', 'nnn', accession)}/{accession}"


def get_supplement_path(file_name):
    return f"{get_remote_directory(file_name.partition('_')[0])}/suppl/{file_name}"


class GeoServer:
    """A context in which speciesbridge, child processes included, uses this server and an empty cache.

    Attributes
    ----------
    responses
        Response bodies by path, relative to `url`.
    requests
        The requested paths, in order.
    retry_after
        The Retry-After header of every response.
    """

    def __init__(self):
        self.responses = {}
        self.requests = []
        self.faults = {}
        self.retry_after = "0"  # avoids retry delays in tests
        self.stalled = threading.Event()
        self._closing = threading.Event()
        self._matrices = {}

    def __enter__(self):
        self._stack = ExitStack()
        server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        server.geo = self
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for callback in (server.server_close, server.shutdown, self._closing.set):
            self._stack.callback(callback)
        self.url = f"http://127.0.0.1:{server.server_port}/geo"
        self.cache = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))
        environment = {"SPECIESBRIDGE_GEO_URL": self.url, "SPECIESBRIDGE_CACHE": str(self.cache)}
        self._stack.enter_context(mock.patch.dict(os.environ, environment, no_proxy="127.0.0.1"))
        return self

    def __exit__(self, *error):
        self._stack.close()

    def add_file(self, url_path, text):
        content = text.encode() if isinstance(text, str) else text
        self.responses[url_path] = gzip.compress(content, 1) if url_path.endswith(".gz") else content

    def add_series(self, accession, values, samples=None, *, platform="GPL1", **options):
        """Publish a series matrix. A second platform renames the files, as GEO does."""
        text = format_series_matrix(values, samples, accession=accession, platform=platform, **options)
        self.add_matrix(accession, text, platform=platform)

    def add_matrix(self, accession, text, *, platform="GPL1"):
        matrices = self._matrices.setdefault(accession, {})
        matrices[platform] = text
        base = f"{get_remote_directory(accession)}/matrix/"
        self.responses.pop(f"{base}{accession}_series_matrix.txt.gz", None)
        links = '<a href="../">Parent Directory</a>\n'
        for platform_id, content in matrices.items():
            name = f"{accession}{f'-{platform_id}' if len(matrices) > 1 else ''}_series_matrix.txt.gz"
            self.add_file(base + name, content)
            links += f'<a href="{name}">{name[:20]}..&gt;</a>\n'
        self.add_file(
            base, f"<html><head><title>Index of /geo/{base}</title></head><pre>{links}</pre></html>"
        )

    def add_platform(self, platform, symbols, *, annotated=True):
        """Publish symbols by probe: as GEO's annotation, or only as the submitter's table."""
        if annotated:
            url_path = f"{get_remote_directory(platform)}/annot/{platform}.annot.gz"
            self.add_file(url_path, format_platform_annotation(symbols, platform=platform))
        else:
            url_path = f"query/acc.cgi?targ=self&acc={platform}&form=text&view=full"
            self.add_file(url_path, format_platform_record(symbols, platform=platform))

    def add_supplement(self, file_name, content):
        """Publish a supplementary file of the series or sample whose accession starts `file_name`."""
        self.add_file(get_supplement_path(file_name), content)

    def add_value_description(self, sample, description):
        """Publish the record of a sample, with the description of its VALUE column."""
        text = f"^SAMPLE = {sample}\n#ID_REF = \n#VALUE = {description}\n!sample_table_begin\nID_REF\tVALUE\n"
        self.add_file(f"query/acc.cgi?targ=self&acc={sample}&form=text&view=quick", text)

    def add_counts(self, accession, counts):
        """Publish NCBI's counts, Entrez ids by samples."""
        name = f"{accession}_raw_counts_GRCh38.p13_NCBI.tsv.gz"
        url_path = f"download/?type=rnaseq_counts&acc={accession}&format=file&file={name}"
        self.add_file(url_path, counts.to_csv(sep="\t", index_label="GeneID"))

    def inject_fault(self, substring, fault, *, count=1000):
        """Inject `fault` into the next `count` responses whose URL path contains `substring`.

        `fault` is an HTTP status code, "captcha" (HTML with status 200), "truncated" (half a file),
        "disconnect" (closed mid-body), "stall" (blocked mid-body) or "encoded" (gzip content encoding).
        """
        self.faults[substring] = [fault] * count


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        geo, url_path = self.server.geo, self.path.partition("/geo/")[2]  # a proxy receives absolute URLs
        geo.requests.append(url_path)
        queues = (queue for substring, queue in geo.faults.items() if substring in url_path)
        fault = next((queue.pop() for queue in queues if queue), None)
        body = CAPTCHA if fault == "captcha" else geo.responses.get(url_path)
        status = fault if isinstance(fault, int) else 404 if body is None else 200
        if status != 200:
            body = b"<html>Error</html>"
        elif fault == "truncated":
            body = body[: len(body) // 2]
        self.send_response(status)
        if fault == "encoded":
            body = gzip.compress(body)
            self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Retry-After", geo.retry_after)
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault in ("disconnect", "stall") else body)
        if fault == "stall":
            geo.stalled.set()
            geo._closing.wait()

    def log_message(self, *arguments):
        pass
