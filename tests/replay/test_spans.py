import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_orefval.replay.spans import CoveredSpans, spans_of


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(0, 20), max_size=5), max_size=6))
def test_it_holds_each_byte_that_ran_and_its_news_alone_add_up_to_the_same(records):
    covered, from_news, ran = CoveredSpans(), CoveredSpans(), set()
    from_news.add(covered.add({"x": []}))
    for bounds in records:
        now = {
            byte for start, end in zip(bounds[::2], bounds[1::2], strict=False) for byte in range(start, end)
        }
        from_news.add(news := covered.add({"x": bounds}))
        assert bool(news) == bool(now - ran)
        ran |= now
    assert from_news.spans == covered.spans
    for start in range(21):
        for end in range(start + 1, 22):
            assert covered.has("x", start, end) == ran.issuperset(range(start, end))


def test_a_file_that_was_once_unmeasurable_stays_so():
    covered = CoveredSpans()
    assert [covered.add({"x": spans}) for spans in ([0, 5], None, [0, 9])] == [{"x": [0, 5]}, {"x": None}, {}]
    assert not covered.has("x", 1)


@pytest.mark.parametrize("text", [b"", b"87.5", b'{"x": "all"}', b'{"x": [0.5, 1]}', b'{"\xff": []}'])
def test_another_use_of_the_key_is_no_coverage(text):
    assert spans_of(text) == {}
