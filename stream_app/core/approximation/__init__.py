"""From counts to sets. `votes`, `models` and `theorems` are the mathematics, in that order.

They share one example: four patients, two columns, and a beta of 0.

    object   ann    bo     cy     di
    label    flu    flu    cold   cold
    fever    high   mild   mild   none
    cough    dry    wet    none   dry
"""
