package cli

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stoat-harness/stoat/harness"
	"github.com/stoat-harness/stoat/harness/check"
	"github.com/stoat-harness/stoat/harness/cluster"
	"github.com/stoat-harness/stoat/harness/plan"
	"github.com/stoat-harness/stoat/harness/report"
	"github.com/stoat-harness/stoat/harness/soak"
)

const (
	printedPlans = 10
	maxPlans     = 100_000
	maxRuns      = 1000
)

// placeFlags adds the flags that soak, replay and shrink share.
func placeFlags(command *cobra.Command, place *soak.Place, broker *string) {
	flags := command.Flags()
	flags.StringVar(broker, "broker", *broker, "run on this RabbitMQ series or release `VERSION`")
	flags.StringVar(&place.Image, "image", "", "run on this broker `IMAGE` or series")
	flags.StringVar(&place.Out, "out", defaultOut+"/"+command.Name(), "the result folder `DIR`")
	completeFlag(command, "broker", harness.DefaultVersions()...)
}

func checkPlace(command *cobra.Command, place soak.Place) error {
	switch given := command.Flags().Changed; {
	case given("image") && given("broker"):
		return errors.New("give --broker or --image, not both")
	case given("image") && strings.TrimSpace(place.Image) == "":
		return errors.New("--image is empty")
	}
	return nil
}

// judging adds --json to a command that gives a verdict in a folder. As with `run`, bad usage leaves no earlier verdict there.
func judging(command *cobra.Command, commandLine []string, place *soak.Place, asJSON, planOnly *bool) {
	command.Flags().BoolVar(asJSON, "json", false, "print the result as one JSON object, and the progress to standard error")
	command.SetFlagErrorFunc(refuseBadFlags(commandLine))
	validate, run := command.Args, command.RunE
	command.Args = func(command *cobra.Command, arguments []string) error {
		err := validate(command, arguments)
		if err != nil && !*planOnly {
			harness.Refuse(place.Out, err)
		}
		return err
	}
	command.RunE = func(command *cobra.Command, arguments []string) error {
		if place.Progress = command.OutOrStdout(); *asJSON {
			place.Progress = command.ErrOrStderr()
		}
		err := checkPlace(command, *place)
		if err == nil {
			err = run(command, arguments)
		}
		if _, ran := errors.AsType[exitError](err); err != nil && !ran && !*planOnly {
			harness.Refuse(place.Out, err)
		}
		return err
	}
}

// printResult prints a result's fields after the verdict.
func printResult(command *cobra.Command, summary *report.Summary, found *soak.Report, replays *soak.Replays) error {
	return printJSON(command, struct {
		Verdict check.Verdict `json:"verdict"`
		Reason  string        `json:"reason,omitzero"`
		*soak.Report
		*soak.Replays
	}{summary.Verdict, summary.Reason, found, replays})
}

func soakCommand(commandLine []string) *cobra.Command {
	var (
		place            soak.Place
		limits           soak.Limits
		planOnly, asJSON bool
	)
	wishes := plan.Wishes{Broker: cluster.QuorumSeries}
	command := &cobra.Command{
		Use:   "soak",
		Short: "Search for failures that nobody scripted",
		Long: "Draw plans of overlapping faults from a seed, run them on real brokers, and judge each. Ctrl-C gives the verdict of those that finished.\n" +
			"Exit codes: 0 held, 1 violated, 2 bad usage, 3 inconclusive.",
		Example: `  stoat soak --seed 7 --duration 30m --broker 3.13
  stoat soak --seed 7 --plan-only --plans 3
  stoat soak --unsafe transient --fail-fast`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			given := command.Flags().Changed
			if !given("seed") {
				wishes.Seed = rand.Uint64N(1_000_000)
			}
			if given("plans") && !given("duration") {
				limits.Duration = 0
			}
			switch {
			case given("duration") && limits.Duration <= 0:
				return errors.New("--duration must be more than 0")
			case given("plans") && (limits.Plans < 1 || limits.Plans > maxPlans):
				return fmt.Errorf("--plans must be 1 to %d", maxPlans)
			case given("faults") && wishes.Faults < 1:
				return fmt.Errorf("--faults must be 1 to %d", plan.MaxFaults)
			case planOnly && asJSON:
				return errors.New("--plan-only prints a JSON object for each plan: leave out --json")
			case planOnly && place.Image != "":
				return errors.New("--plan-only cannot ask an image for its version: give --broker")
			case planOnly:
				return printPlans(command, wishes, limits.Plans)
			}
			if _, err := plan.NewDeck(wishes); err != nil && place.Image == "" {
				return err
			}
			found, summary, err := soak.Soak(command.Context(), place, wishes, limits)
			if found != nil {
				found.Print(place.Progress)
			}
			if asJSON {
				err = errors.Join(err, printResult(command, summary, found, nil))
			}
			return exitAfter(summary, err)
		},
	}
	placeFlags(command, &place, &wishes.Broker)
	flags := command.Flags()
	flags.Uint64Var(&wishes.Seed, "seed", 0, "draw the plans of this `NUMBER` (default: a random one, which is printed)")
	flags.DurationVar(&limits.Duration, "duration", 10*time.Minute, "begin no plan after this `TIME`")
	flags.IntVar(&limits.Plans, "plans", 0, "stop after `N` plans")
	flags.BoolVar(&limits.FirstViolation, "fail-fast", false, "stop at the first violation")
	flags.BoolVar(&planOnly, "plan-only", false, fmt.Sprintf("print the plans, %d unless --plans says, and run nothing", printedPlans))
	flags.StringVar((*string)(&wishes.Queue), "queue", "", "only this `TYPE` of queue: quorum, stream, mirrored or classic")
	flags.IntVar(&wishes.Nodes, "nodes", 0, "only clusters of `N` nodes: 1 or 3")
	flags.IntVar(&wishes.Faults, "faults", 0, "give each plan `N` faults, however long that takes")
	flags.StringVar((*string)(&wishes.Unsafe), "unsafe", "", fmt.Sprintf("soak a set-up with a `FLAW`, one of %s", plan.Flaws()))
	flags.BoolVar(&wishes.Privileged, "privileged", false, "add power cuts and full disks, which need SYS_ADMIN and loop devices")
	completeFlag(command, "queue", plan.Quorum, plan.Stream, plan.Mirrored, plan.Classic)
	completeFlag(command, "unsafe", plan.Flaws()...)
	judging(command, commandLine, &place, &asJSON, &planOnly)
	return command
}

func printPlans(command *cobra.Command, wishes plan.Wishes, count int) error {
	deck, err := plan.NewDeck(wishes)
	if err != nil {
		return err
	}
	if count == 0 {
		count = printedPlans
	}
	tried := map[plan.Pair]bool{}
	for range count {
		p := deck.Next()
		if _, err := command.OutOrStdout().Write(p.JSON()); err != nil {
			return harnessFailed(err)
		}
		for _, pair := range p.Pairs() {
			tried[pair] = true
		}
	}
	fmt.Fprintln(command.ErrOrStderr(), soak.Coverage(len(tried), len(deck.Wishes().Pairs())))
	return nil
}

// loadPlan reads a plan, and moves it to another broker if one is given.
func loadPlan(path, broker string) (plan.Plan, error) {
	p, err := plan.Load(path)
	if err != nil || broker == "" {
		return p, err
	}
	p.Broker = strings.TrimSpace(broker)
	return p, p.Check()
}

func replayCommand(commandLine []string) *cobra.Command {
	var (
		place            soak.Place
		broker           string
		times            int
		planOnly, asJSON bool
	)
	command := &cobra.Command{
		Use:   "replay PLAN",
		Short: "Run a plan again, and say how often it fails",
		Long:  "The plan repeats, but the broker's timing does not.\nExit codes: 0 held every time, 1 violated, 2 bad plan or usage, 3 inconclusive.",
		Example: `  stoat replay plan.json --times 10
  stoat replay plan.json --broker 4.1`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, arguments []string) error {
			p, err := loadPlan(arguments[0], broker)
			switch {
			case err != nil:
				return err
			case times < 1 || times > maxRuns:
				return fmt.Errorf("--times must be 1 to %d", maxRuns)
			case planOnly:
				_, err := command.OutOrStdout().Write(p.JSON())
				return harnessFailed(err)
			}
			replays, summary, err := soak.Replay(command.Context(), place, p, times)
			if len(replays.Outcomes) > 0 {
				replays.Print(place.Progress)
			}
			if asJSON {
				err = errors.Join(err, printResult(command, summary, nil, &replays))
			}
			return exitAfter(summary, err)
		},
	}
	placeFlags(command, &place, &broker)
	command.Flags().IntVar(&times, "times", 5, "run it `N` times")
	command.Flags().BoolVar(&planOnly, "plan-only", false, "check the plan, print it as it was understood, and run nothing")
	judging(command, commandLine, &place, &asJSON, &planOnly)
	return command
}

func shrinkCommand() *cobra.Command {
	var (
		place  soak.Place
		broker string
		tries  int
	)
	command := &cobra.Command{
		Use:   "shrink PLAN",
		Short: "Cut a failing plan down, and print it as a scenario",
		Long: "Find the fewest of a plan's faults that violate the same check. The scenario goes to standard output, and the progress to standard error.\n" +
			"Ctrl-C gives the smallest so far. Exit codes: 0 a scenario was printed, 2 bad plan or usage, 3 the plan did not fail.",
		Example: "  stoat shrink plan.json > found.txt && mv found.txt scenarios/found.go",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, arguments []string) error {
			p, err := loadPlan(arguments[0], broker)
			if err = cmp.Or(checkPlace(command, place), err); err != nil {
				return err
			}
			if command.Flags().Changed("tries") && (tries < 1 || tries > maxRuns) {
				return fmt.Errorf("--tries must be 1 to %d", maxRuns)
			}
			place.Progress = command.ErrOrStderr()
			shrunk, err := soak.Shrink(command.Context(), place, p, tries)
			if errors.Is(err, harness.ErrUsage) {
				return err
			} else if shrunk.Runs == 0 {
				return harnessFailed(err)
			}
			ending := "none of which can be left out"
			if shrunk.Unjudged > 0 {
				ending = fmt.Sprintf("but %d tries of a smaller plan had no verdict", shrunk.Unjudged)
			} else if !shrunk.Minimal {
				ending = "and was interrupted"
			}
			fmt.Fprintf(place.Progress, "\nin %d runs it went from %d faults to %d, %s\n%s still violates %s\nthe plan: %s/%s\n",
				shrunk.Runs, len(p.Faults), len(shrunk.Plan.Faults), ending, shrunk.Plan, shrunk.Plan.Violates, place.Out, soak.ShrunkFile)
			scenario, formatErr := soak.Scenario(shrunk.Plan)
			_, writeErr := command.OutOrStdout().Write(scenario)
			return harnessFailed(errors.Join(err, formatErr, writeErr))
		},
	}
	placeFlags(command, &place, &broker)
	command.Flags().IntVar(&tries, "tries", 0, "run a smaller plan `N` times before calling it harmless (default: as often as the whole plan needed)")
	return command
}
