import numpy as np

from enose.cli.second_process import second_process
from enose.model.learning import replay
from enose.model.live.engine import LiveClassifier
from enose.model.validation.study import Study
from tests.model.streams import NOSE, model


def test_stopping_a_replay_early_changes_no_score(monkeypatch):
    study = Study.of(NOSE.dataset(24, 2, seed=3), 15)
    fold, rows = replay.FoldModel(model().recipe, model().live_parts), np.arange(24)
    fed, add = [], LiveClassifier.add
    monkeypatch.setattr(LiveClassifier, "add", lambda self, t, x: fed.append(len(t)) or add(self, t, x))

    def scored(least_batch):
        fed.clear()
        monkeypatch.setattr(replay, "LEAST_BATCH", least_batch)
        return replay.summarise_replay(study, *replay.Replay([fold], study, [rows]).outcomes(), by_time=False), sum(fed)

    (early, some), (whole, every) = scored(1), scored(10**6)
    assert early == whole
    assert some < every == sum(len(exposure.recording.time_s) for exposure in study.dataset.exposures)


def test_a_second_process_changes_no_outcome():
    study, fold = Study.of(NOSE.dataset(30, 2, seed=3), 15), replay.FoldModel(model().recipe, model().live_parts)
    job = [fold, None, fold], study, np.split(np.arange(30), [14, 16])
    alone = replay.Replay(*job).outcomes()
    with second_process(replay.__name__) as executor:
        np.testing.assert_equal(replay.Replay(*job, executor).outcomes(), alone)
    assert [list(each) for each in alone] == [list(range(14)), [14, 15], list(range(16, 30))]
    assert alone[1][14].verdict == replay.MISSED and alone[2][29].verdict == study.labels[29]
