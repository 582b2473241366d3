"""What every section is handed."""

from bench import inputs
from bench.catalog import Race
from bench.kernmach import Kernmach
from bench.peers import Peers
from bench.report import Report
from bench.settings import Settings


class Context:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.kernmach = Kernmach(settings)
        self.peers = Peers(settings)
        self.report = Report()

    def prepare(self, race: Race) -> inputs.Inputs:
        return inputs.prepare(race, self.settings.data, self.settings.work)
