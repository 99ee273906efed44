"""The commands and their options. Each imports its machinery when it runs, so help is instant."""

import io
import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

app = typer.Typer(
    help="Adversarial m-set bandits: compare agents, run experiments and reproduce the paper.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Workers = Annotated[int | None, Option(help="Cores to use.  [default: all]", min=1)]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Run afresh and replace the results.")]
Pairs = list[str] | None
_AGENT_FORMS = "a name, module:attribute or file.py:attribute"

Env = Annotated[
    str | None, Option(help="An id or file.py:game.  [default: MSet-FBWF-v0, or one that fits]")
]
NArms = Annotated[int | None, Option("--n-arms", "-K", help="K.  [default: 10]")]
SetSize = Annotated[int | None, Option("--m", "-m", help="Arms a round.  [default: 4]")]
Horizon = Annotated[int | None, Option("--horizon", "-T", help="T.  [default: 50000]")]
Adversary = Annotated[
    str | None, Option(help="A name, a table, or file.py:Class.  [default: correlated]")
]
AdversaryOptions = Annotated[
    Pairs, Option("--adversary-option", "-a", metavar="KEY=VALUE", help="As gap=0.05 or scale=max.")
]
Actions = Annotated[
    str | None, Option(help="The sets that may be played: a name, or file.py:attribute.")
]
ActionsOptions = Annotated[Pairs, Option(metavar="KEY=VALUE", help="As 'sizes=[4,4]'.")]
EnvOptions = Annotated[
    Pairs, Option("--env-option", "-e", metavar="KEY=VALUE", help="Any other, as beta=4.")
]
AgentOptions = Annotated[
    Pairs,
    Option("--agent-option", "-o", metavar="[AGENT.]KEY=VALUE", help="As osma-w.eta=0.01."),
]


@app.command("list")
def list_all() -> None:
    """Show the envs, agents, adversaries and experiments."""
    from mset_gym.cli.listing import print_catalogs

    print_catalogs()


@app.command()
def compare(
    agents: Annotated[
        list[str], Argument(metavar="AGENT...", help=f"Each is {_AGENT_FORMS}, or that @ENV_ID.")
    ],
    env: Env = None,
    agent_option: AgentOptions = None,
    n_arms: NArms = None,
    m: SetSize = None,
    horizon: Horizon = None,
    adversary: Adversary = None,
    adversary_option: AdversaryOptions = None,
    actions: Actions = None,
    actions_option: ActionsOptions = None,
    env_option: EnvOptions = None,
    sweep: Annotated[
        Pairs, Option(metavar="KEY=LIST", help="As 'm=[2,4]' or 'agent.eta=[0.01,0.1]'.")
    ] = None,
    seeds: Annotated[
        str | None, Option(help="How many seeds, or which, as 100-119 or 3,5,8.  [default: 10]")
    ] = None,
    confidence: Annotated[float | None, Option(help="Of the intervals.  [default: 0.95]")] = None,
    regret: Annotated[
        str | None,
        Option(help="Find only this: static, pseudo, dynamic, alpha, single-arm or utility."),
    ] = None,
    out: Annotated[Path | None, Option(help="Save results, tables and figures here.")] = None,
    overwrite: Overwrite = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Run agents on paired seeds and print their final regrets."""
    from mset_gym.cli.arguments import env_options_from, experiment_from
    from mset_gym.cli.session import Session
    from mset_gym.runs.experiments.experiment import plan_experiment

    options = env_options_from(locals())
    given = experiment_from(agents, env, agent_option, options, sweep, seeds, regret, confidence)
    session = Session(workers, scheduler, overwrite)
    session.add_experiment(plan_experiment(given), out)
    session.run()


@app.command()
def check(
    agent: Annotated[str, Argument(metavar="AGENT", help=f"It is {_AGENT_FORMS}.")],
    env: Env = None,
    agent_option: AgentOptions = None,
    n_arms: NArms = None,
    m: SetSize = None,
    horizon: Horizon = None,
    adversary: Adversary = None,
    adversary_option: AdversaryOptions = None,
    actions: Actions = None,
    actions_option: ActionsOptions = None,
    env_option: EnvOptions = None,
    rounds: Annotated[int, Option(help="How many rounds to play in each trial.")] = 500,
) -> None:
    """Say what is wrong with an agent, or that it is fit for `compare`."""
    from mset_gym.cli.arguments import entries_from, env_options_from
    from mset_gym.cli.checking import check_entry

    check_entry(entries_from([agent], env, agent_option)[agent], rounds, env_options_from(locals()))


@app.command()
def run(
    file: Annotated[Path, Argument(metavar="FILE.toml", help="The experiment.")],
    out: Annotated[Path | None, Option(help="Where to save.  [default: results/FILE]")] = None,
    overwrite: Overwrite = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Run an experiment file. The same command carries on after an interruption."""
    from mset_gym.cli.session import Session
    from mset_gym.runs.experiments.experiment import read_experiment

    session = Session(workers, scheduler, overwrite)
    session.add_experiment(read_experiment(file), out or Path("results", file.stem))
    session.run()


@app.command()
def reproduce(
    names: Annotated[
        list[str] | None,
        Argument(metavar="[NAME]...", help="As in `mset list`.  [default: the paper's figures]"),
    ] = None,
    out: Annotated[Path, Option(help="Each gets a folder in this one.")] = Path("results"),
    agent: Annotated[
        list[str] | None, Option(help=f"Add to the leaderboard {_AGENT_FORMS}.")
    ] = None,
    overwrite: Overwrite = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Make the paper's figures, or run the named figures and studies."""
    from mset_gym.cli.session import Session
    from mset_gym.options import one_of
    from mset_gym.runs.experiments.experiment import read_experiment
    from mset_gym.studies.catalog import PAPER_FIGURES, STUDIES

    if agent and "leaderboard" not in (names or ()):
        raise ValueError("--agent is an option of `mset reproduce leaderboard`")
    session = Session(workers, scheduler, overwrite)
    for name in dict.fromkeys(names or PAPER_FIGURES):
        if one_of("experiment", name, PAPER_FIGURES | STUDIES) in PAPER_FIGURES:
            session.add_experiment(read_experiment(PAPER_FIGURES[name]), out / name)
        else:
            options = {"agents": agent} if agent and name == "leaderboard" else {}
            session.add_study(STUDIES[name], out / name, options)
    session.run()


@app.command()
def report(
    folder: Annotated[Path, Argument(metavar="DIR", help="Saved results, or a folder of them.")],
) -> None:
    """Write report.html, one self-contained page, beside saved results."""
    from mset_gym.results.report import write_report
    from mset_gym.results.results import Results
    from mset_gym.results.storage import MANIFEST
    from mset_gym.runs.experiments.folder import REPORT

    inner = [] if (folder / MANIFEST).exists() else sorted(folder.glob(f"*/{MANIFEST}"))
    for saved in [manifest.parent for manifest in inner] or [folder]:
        write_report(Results.load(saved), saved / REPORT)
        print(saved / REPORT)


def main() -> None:
    """Run the command. Its status is 1 if an agent failed, and 2 for other errors that it names."""
    sys.path.append(str(Path.cwd()))  # so that module:attribute finds a module in this folder
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may be in any script
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        app(prog_name="mset")
    except (ValueError, OSError, ImportError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except MemoryError as error:
        print(f"Error: out of memory. {error}", file=sys.stderr)
        sys.exit(2)
