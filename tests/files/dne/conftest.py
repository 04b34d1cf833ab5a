import pytest

import pgmpy_hd as hd


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        path = tmp_path / "net.dne"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return hd.read_dne(path, **options)

    return read


@pytest.fixture
def written(tmp_path):
    def written(model):
        hd.write_dne(model, tmp_path / "out.dne")
        return (tmp_path / "out.dne").read_text(encoding="ascii")

    return written
