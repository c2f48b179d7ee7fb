"""A skill's decisions, frozen into trees: checking, growing, reviewing and exporting them."""
