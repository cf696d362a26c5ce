"""Figures, each a function from `ReportData` to a `Spec`."""
