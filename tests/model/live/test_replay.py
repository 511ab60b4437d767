import numpy as np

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
        return replay.summarise_replay(study, *replay.replay([fold], study, [rows]), by_time=False), sum(fed)

    (early, some), (whole, every) = scored(1), scored(10**6)
    assert early == whole
    assert some < every == sum(len(exposure.recording.time_s) for exposure in study.dataset.exposures)
