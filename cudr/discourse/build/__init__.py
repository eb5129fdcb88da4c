"""From annotated relations to a CuDR corpus: cleaning, filters, records and their summary."""
