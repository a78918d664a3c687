"""What the report and the chart both say of a kernel's result."""

PICKING = ("gather", "index_select", "max_pool1d", "stablehlo_gather", "where")


def is_at_floor(row):
    return row["floor"] >= 0.8 * row["seconds"]
