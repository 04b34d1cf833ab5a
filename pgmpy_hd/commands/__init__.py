"""The commands of ``pgmpy-hd``.

Each has a line in `arguments.COMMANDS`, and a module of its name whose ``run(arguments)`` gives the
exit code. Only the module of the command that runs is imported, so ``--help`` does not wait for pgmpy.
"""

DONE, BAD_INPUT, NOT_CONVERGED = 0, 1, 3  # argparse takes 2, for wrong usage
INTERRUPTED = 130  # 128 + SIGINT, as shells report it
