"""The table of cases takes fields and concepts by the names that the commands print."""


def test_a_field_is_named_by_its_heading_and_an_unknown_one_is_pointed_out(run):
    run("document set {c} a.txt --field site=North")
    shown = run("cases {c} --field fields.site=North --sort fields.site --with {n}")
    assert "a.txt" in shown.out and "b.txt" not in shown.out
    assert "No case has a field 'sit'" in run("cases {c} --field sit=North").err
    assert "No case has" not in run("cases {c} --field site=South").err
    assert run("corpus list").out.split()[:3] == ["corpus", "documents", "unreadable"]
    assert run("corpus list --format csv").out.startswith("corpus,documents,sentences,encoders,unreadable\n")
