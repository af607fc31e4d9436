"""min-GSGW (Shahbazi, Liu, He, Kolouri 2026): the plan that sorts f(h(x)) against f(y), with f and h fitted so that
its GW loss in the original spaces is least. solver.py has the steps in order."""
