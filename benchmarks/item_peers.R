# The posterior mean that ashr gives each arm of the tables in a CSV.
# Usage: Rscript item_peers.R tables.csv fits.csv, with the columns that table_peers.R reads.
suppressMessages(library(ashr))

fit_arms <- function(table) {
  counts <- !anyNA(table$trials)
  fit <- if (counts) {
    ash(rep(0, nrow(table)), 1, lik = lik_binom(table$successes, table$trials),
        mixcompdist = "halfuniform", mode = "estimate")
  } else {
    ash(table$mean, table$se, mixcompdist = "halfuniform", mode = "estimate")
  }
  data.frame(run = table$run, value = get_pm(fit))
}

paths <- commandArgs(trailingOnly = TRUE)
tables <- read.csv(paths[1])
fits <- suppressWarnings(lapply(split(tables, tables$run), fit_arms))
write.csv(do.call(rbind, fits), paths[2], row.names = FALSE)
