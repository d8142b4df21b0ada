"""Work grows in proportion to the lists of a result, in any order and in every format."""

import pytest
from samples import FORMATS, made_up, refusal, report

from support.paths import BUILD
from support.process import run

LISTS = {
    "warnings": list,
    "unavailable": list,
    "selected": list,
    "host": ",".join,
    "labels": lambda names: dict.fromkeys(names, "x"),
    "interpreters": lambda names: [{"path": name, "version": name} for name in names],
}


def falling(count, step=1):
    return [f"n{number:06}" for number in range(count * step, 0, -step)]


@pytest.mark.parametrize("member", LISTS)
def test_four_times_the_items_take_about_four_times_the_work(member, preloaded, save):
    def work(count):
        one, other = (save(made_up({"event.call": 1}, **{member: LISTS[member](falling(count, n))}))
                      for n in (2, 3))
        commands = [*(["report", one, "-f", form, "-o", "/dev/null"] for form in FORMATS),
                    ["diff", one, other], ["report", one, other, "-e", "rare,call"]]
        env = preloaded("counting_work")
        return [int(run(BUILD / "vmtally", *words, env=env).stderr.split()[-1])
                for words in commands]

    small, large = work(1000), work(4000)
    assert sum(large) > 3 * sum(small)
    assert all(more < 6 * less for less, more in zip(small, large))


@pytest.mark.parametrize("member", LISTS)
def test_long_lists_are_merged_whole(member, save):
    lists = falling(30_000, 2), falling(20_000, 3)
    paths = [save(made_up({}, **{member: LISTS[member](names)})) for names in lists]
    merged = report(*paths)[member]
    if member == "host":
        merged = merged.split(",")
    elif member == "interpreters":
        merged = [one["path"] for one in merged]
    expected = set.intersection if member == "labels" else set.union
    assert list(merged) == sorted(expected(*map(set, lists)))


@pytest.mark.parametrize("member", LISTS)
def test_a_list_past_the_limit_is_refused_in_an_input_and_in_the_sum(member, save):
    def saved(names):
        return save(made_up({}, **{member: LISTS[member](names)}))

    names = falling(65537)
    assert "65,536 items" in refusal("report", saved(names))
    if member != "labels":
        assert "65,536 items" in refusal("report", saved(names[::2]), saved(names[1::2]))
