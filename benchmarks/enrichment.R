# limma's camera for enrichment.py. The argument is a data directory with `genes`, `sets`, `z`, `is_case` and
# perhaps `values`. Without `values`, it runs cameraPR on `z`; with them, camera with each set's correlation.
# Prints the least wall and CPU seconds, then each set's p-value.
suppressMessages(library(limma))
get_path <- function(name) file.path(commandArgs(TRUE)[1], name)
read_doubles <- function(name) readBin(get_path(name), "double", file.size(get_path(name)) / 8)
genes <- readLines(get_path("genes"))
sets <- strsplit(readLines(get_path("sets")), " ")

# ids2indices hashes the genes once for each set, which takes longer than the test. This hashes them once.
index_sets <- function() split(match(unlist(sets), genes), rep(seq_along(sets), lengths(sets)))

if (file.exists(get_path("values"))) {
  values <- matrix(read_doubles("values"), length(genes))
  design <- cbind(1, read_doubles("is_case"))
  run_test <- function() camera(values, index_sets(), design, inter.gene.cor = NA, sort = FALSE)
} else {
  z <- read_doubles("z")
  run_test <- function() cameraPR(z, index_sets(), sort = FALSE)
}
times <- NULL
for (attempt in 1:2) times <- cbind(times, system.time(result <- run_test()))
cat(min(times["elapsed", ]), min(times["user.self", ] + times["sys.self", ]), format(result$PValue, digits = 12))
