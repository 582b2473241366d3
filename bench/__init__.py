"""Races kernmach against libsvm, scikit-learn and oneDAL, and checks its answers."""
