"""What a desk watches: one folder for each kind of risk, with its monitors and their training.

A folder's ``__init__`` exports its monitors, which is how the engine finds them. Only its
``training`` may read files, run an engine or import torch.
"""
