"""`tilegate deploy status`: each device's state, its model, and the one that a rollback would bring."""

import argparse

from deploy.hosts import Report, add_host_arguments, on_each
from edge.config import Config

add_arguments = add_host_arguments


def run(args: argparse.Namespace) -> int:
    def here(config: Config) -> Report:
        from deploy.models.report import describe

        return describe(config)

    return on_each(args, here, ["status"])
