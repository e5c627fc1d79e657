"""Suggestions among many names are those that comparing with every one of them would give."""

from difflib import get_close_matches

from hypothesis import given
from hypothesis import strategies as st

from sovrium.spelling import Vocabulary
from tests.sovrium.assistant import judge

WORDS = st.text("abcde_", min_size=1, max_size=8)


@given(WORDS, st.lists(WORDS))
def test_among_few_names_the_nearest_is_the_one_that_difflib_picks(name, known):
    assert Vocabulary(known).nearest(name) == next(iter(get_close_matches(name, known, n=1, cutoff=0.65)), None)


def test_among_many_names_a_slip_at_either_end_is_traced_by_comparing_few():
    vocabulary = Vocabulary(f"Invoice-{number}-total" for number in range(5000))
    for written in ("nvoice-4242-total", "invoice-4242-totla", "zinvoice-4242-total"):
        assert vocabulary.nearest(written) == "Invoice-4242-total"
        assert len(vocabulary.candidates(written)) < 50


def test_a_dead_link_among_many_pages_is_given_its_page_with_its_own_parameter():
    pages = "".join(f"- {{name: p{n}, path: '/app/list-{n}/:id', components: [{{type: text}}]}}\n" for n in range(250))
    link = "- {name: home, path: /, components: [{type: link, props: {href: /app/list-77x/5}}]}"
    (notice,) = judge(f"name: crm\npages:\n{pages}{link}").notices
    assert "Did you mean '/app/list-77/5'?" in notice
