"""The classes that scikit-learn sees."""
