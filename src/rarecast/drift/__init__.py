"""Has a batch moved away from its reference?"""
