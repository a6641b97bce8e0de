"""`optimizer="exact"`: the minimum itself, in float64, from all the samples."""
