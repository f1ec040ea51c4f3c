"""Inference on a CPU for networks with tied weights, in a quarter of the multiplications.

A tied filter has the same weight, or the opposite one, in many places. So it is quicker to add or subtract first, and
multiply once. `kernels.py` takes such sums and differences of each point's neighbours, and of the four channels in each
set of directions. `convert.py` rewrites the filters to read those, which leaves three quarters of their weights zero.
This is the Fourier transform over the board's symmetries, as in Cohen and Welling (2017), "Steerable CNNs".
"""
