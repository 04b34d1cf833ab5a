"""What is defined only for independent cases refuses a dynamic network."""

from typing import Any

from pgmpy_hd.errors import InputError
from pgmpy_hd.networks.nodes import check_model_type
from pgmpy_hd.sequences.template import is_dynamic


def check_static(model: Any, feature: str) -> None:
    if is_dynamic(model):
        raise InputError(
            f"{feature} needs a static network, and this one is dynamic. DynamicNetwork's "
            "unroll(n_slices) gives one, whose nodes, and so any data's columns, are (name, slice)."
        )
    check_model_type(model)
