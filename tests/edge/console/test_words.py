from edge.console.words import names


def test_a_name_in_an_alarm_is_set_off_and_stays_text():
    assert names("<i> The gate is `<b>`.") == "&lt;i&gt; The gate is <code>&lt;b&gt;</code>."
