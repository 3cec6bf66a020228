from vidcap.methods.table import method_class


def test_the_paper_presets_have_their_papers_values():
    def values(method, preset, *keys):
        settings = method_class(method).settings_type.from_preset(preset, {})
        return [getattr(settings, key) for key in keys]

    for method in ("baseline", "mopvc"):
        assert values(method, "paper", "frames", "pooled", "learning_rate") == [20, True, 4e-3]
    assert values("mams", "paper", "frames", "thresholds") == [20, None]
    assert values("sync", "paper", "width", "self_window", "decay") == [128, 10, False]
    assert values("sync", "paper-kit", "width", "self_window", "epochs") == [64, 5, 500]
