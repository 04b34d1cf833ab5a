import pytest

from pgmpy_hd.commands.advice import in_options


@pytest.mark.parametrize(
    ("library", "command"),
    [
        ('Pass on_unknown="missing".', "Pass --on-unknown missing."),
        ("within max_iter=10. Raise memory_limit.", "within --max-iter 10. Raise --memory-limit."),
        ("as in read_cases(path, sheet='A').", "as in --sheet A."),
        ("If so, set model.latents.", "If so, use --latent."),
        ("Use nodes= or sheet='Year 1'.", 'Use --nodes or --sheet "Year 1".'),
    ],
)
def test_advice_is_given_in_options(library, command):
    assert in_options(library) == command


@pytest.mark.parametrize("text", ["column 'max_iter'", "runs/n_jobs", "n_init.csv", "the nodes"])
def test_other_words_stay(text):
    assert in_options(text) == text
