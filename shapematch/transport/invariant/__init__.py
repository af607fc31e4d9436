"""Optimal transport with global invariances (Alvarez-Melis, Jegelka, Jaakkola 2019): a plan T and a linear map P
together, maximising Σ T[i,j] ⟨P x_i, y_j⟩ over a Schatten p-ball. solver.py has the steps in order."""
