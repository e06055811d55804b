"""Written for unittest, so that `make gpu` needs nothing but the learning libraries."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import torch
import xgboost
from scipy.special import expit
from sklearn.metrics import average_precision_score

from rarecast import RareEventClassifier, synthesize
from rarecast.augment.generators import GENERATORS
from rarecast.classifier.preparation import Labelled
from rarecast.errors import SettingsError
from rarecast.models.compute import Compute
from rarecast.models.folding import Folding
from rarecast.models.network_fitting import replayable
from rarecast.models.network_training import NetworkSettings, Training, column_orders


def table(count, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(count, 20))).add_prefix("x")
    y = rng.random(count) < expit(2 * X["x0"] + 2 * X["x1"] * X["x2"] - 4)
    return X.assign(tool=rng.choice(list("ABC"), count)), y.to_numpy()


X, y = table(6000, 0)
FRESH, FRESH_Y = table(6000, 1)


def fit(device, **settings):
    settings = {"augmentation": "none", "random_state": 0} | settings
    return RareEventClassifier(device=device, **settings).fit(X, y)


def figure(model):
    return average_precision_score(FRESH_Y, model.predict_proba(FRESH)[:, 1])


@unittest.skipUnless(torch.cuda.is_available(), "there is no GPU")
class OnTheGpu(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.on_cpu = figure(fit("cpu"))

    def test_torch_and_xgboost_both_use_it_and_learn_as_well(self):
        torch.cuda.reset_peak_memory_stats()
        before, devices, update = torch.cuda.memory_allocated(), set(), xgboost.Booster.update

        def watched(booster, *arguments, **options):
            update(booster, *arguments, **options)
            devices.add('"device":"cuda' in booster.save_config())

        with mock.patch.object(xgboost.Booster, "update", watched):
            model = fit("cuda")

        self.assertIn(True, devices)
        self.assertGreater(torch.cuda.max_memory_allocated(), before)
        self.assertAlmostEqual(figure(model), self.on_cpu, delta=0.02)

    def test_every_preset_and_the_focal_grid_learn(self):
        paper = {"preset": "paper", "time_budget": 20}
        for settings in ({"preset": "best"}, {"preset": "slim"}, {"loss": "focal"}, paper):
            with self.subTest(**settings):
                allowance = 0.2 if settings is paper else 0.03
                self.assertGreater(figure(fit("cuda", **settings)), self.on_cpu - allowance)

    def test_every_generator_runs_and_repeats_under_a_seed(self):
        for method in GENERATORS:
            with self.subTest(method):
                rows, again = (
                    synthesize(X, y, 200, method=method, device="cuda", random_state=0)
                    for _ in range(2)
                )
                self.assertTrue(rows.equals(again))
                self.assertGreater(rows["x0"].mean(), 0.4)

    def test_a_model_scores_the_same_where_there_is_no_gpu(self):
        model = fit("cuda")
        script = (
            "import numpy, pandas, rarecast, sys, torch; assert not torch.cuda.is_available();"
            "model = rarecast.RareEventClassifier.load(sys.argv[1]);"
            "rows = pandas.read_csv(sys.argv[1] + '/rows.csv', float_precision='round_trip');"
            "numpy.save(sys.argv[1] + '/scores', model.predict_proba(rows))"
        )
        with tempfile.TemporaryDirectory() as folder:
            model.save(folder)
            FRESH.to_csv(Path(folder) / "rows.csv", index=False)
            hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
            subprocess.run([sys.executable, "-c", script, folder], env=hidden, check=True)
            scores = np.load(Path(folder) / "scores.npy")
        np.testing.assert_allclose(scores, model.predict_proba(FRESH), atol=1e-6)

    def test_a_step_never_waits_for_the_device_and_its_graph_draws_new_batches(self):
        compute = Compute("cuda", 1, 0)
        folds = Folding.thinned(Labelled.of(X, y).folded(0)[1], compute).folds
        losses = []
        for stepper in (lambda training: training.step, replayable):
            training = Training(folds, column_orders(folds, "none"), NetworkSettings(), 64, compute)
            step = stepper(training)
            torch.cuda.set_sync_debug_mode("error")
            try:
                for _ in range(200):
                    step()
            finally:
                torch.cuda.set_sync_debug_mode("default")
            losses.append(training.held_losses().item())
        self.assertAlmostEqual(losses[1] / losses[0], 1, delta=0.05)

    def test_when_memory_runs_out_auto_goes_on_and_cuda_says_why(self):
        self.addCleanup(torch.cuda.set_per_process_memory_fraction, 1.0)
        torch.cuda.empty_cache()
        torch.cuda.set_per_process_memory_fraction(1e-9)

        with self.assertLogs("rarecast", "INFO") as logs:
            model = fit("auto", loss="focal")

        self.assertIn("ran out of memory", "".join(logs.output))
        self.assertAlmostEqual(figure(model), self.on_cpu, delta=0.02)
        with self.assertRaisesRegex(SettingsError, "ran out of memory"):
            fit("cuda", loss="focal")
