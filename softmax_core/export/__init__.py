"""Ways to take a run away that need no Softmax Lab to read them."""
