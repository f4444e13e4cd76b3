from leafjax.io.geo.plot_ids import plot_names


def test_a_variety_in_several_plots_is_no_id():
    varieties = {"name": ["B73", "Mo17", "B73"]}
    assert plot_names(varieties, [7, 5, 6], "plots") == ["7", "5", "6"]
    assert plot_names(varieties, [None] * 3, "plots") == ["1", "2", "3"]
