"""Reading and writing a network in the format that its file's extension names; by default .dne."""

from pathlib import Path

from pgmpy.models import DiscreteBayesianNetwork

from pgmpy_hd.errors import InputError, ModelWarning, warn
from pgmpy_hd.files.dne.reader import read_dne
from pgmpy_hd.files.dne.writer import write_dne
from pgmpy_hd.files.text import FilePath

_PGMPY_FORMATS = {
    ".bif": "bif",
    ".net": "net",
    ".uai": "uai",
    ".xdsl": "xdsl",
    ".xml": "xmlbif",
    ".xmlbif": "xmlbif",
}


def read_network(path: FilePath, encoding: str) -> DiscreteBayesianNetwork:
    file_type = _PGMPY_FORMATS.get(Path(path).suffix.lower())
    if file_type is None:
        return read_dne(path, encoding)
    try:
        model = DiscreteBayesianNetwork.load(str(path), file_type)
    except OSError:
        raise
    except Exception as error:  # pgmpy's readers fail on a bad file in many ways
        raise InputError(f"{path}: pgmpy cannot read it as {file_type}: {error!r}") from None
    if not isinstance(model, DiscreteBayesianNetwork) or not len(model):
        raise InputError(f"{path}: pgmpy finds no Bayesian network in it.")
    return model


def write_network(model: DiscreteBayesianNetwork, path: Path) -> None:
    file_type = _PGMPY_FORMATS.get(path.suffix.lower())
    if file_type is None:
        return write_dne(model, path)
    warn(f"The {file_type} format keeps neither experience nor families; .dne does.", ModelWarning)
    try:
        return model.save(str(path), file_type)
    except OSError:
        raise
    except Exception as error:
        raise InputError(f"pgmpy cannot write this network as {file_type}: {error!r}") from None
