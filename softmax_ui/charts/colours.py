"""One palette, after Okabe and Ito: readable on light and dark, and to colour-blind eyes."""

BLUE, ORANGE, GREEN, GREY = "#2E8BD0", "#E08A00", "#009E73", "#8C8C8C"
PALETTE = (BLUE, ORANGE, GREEN, "#CC79A7", "#56B4E9", "#D55E00", "#B3A700", GREY)
