package config

// The values of --profile.
const (
	fullProfile  = "full"
	paperProfile = "paper"
)

// Switches say which parts of the method are on. Code tests a switch, and never the profile's name.
type Switches struct {
	// Dossier adds the frames' source and history to the model's first message.
	Dossier bool
	// History lets the model see commits.
	History bool
	// ExtraActions offers the model more than the three searches of the published method.
	ExtraActions bool
	// Run lets the model run scripts of its own on a copy of the build.
	Run bool
	// OneConversation has the researcher write the patch, in the reply that ends its research.
	OneConversation bool
	// OneAtATime starts a trajectory only when those before it have failed or left a doubt.
	OneAtATime bool
	// ShareResults makes the results of one reply share a limit on their size.
	ShareResults bool
	// Filter has the model choose which results the patch's author sees.
	Filter bool
	// SkipSmallFilter saves that call when the results cost less than it would.
	SkipSmallFilter bool
	// CommitMessage asks for the commit's subject and body along with the patch.
	CommitMessage bool
	// Retry sends a rejected patch back to the model.
	Retry bool
	// Review has a model with a fresh context try to break an accepted patch, and grade it.
	Review bool
	// ExtraChecks runs every check of the validator, beyond applying, building and rerunning the reproducer.
	ExtraChecks bool
	// AdaptiveRuns fits the number and length of the reproducer's runs to how reliably the crash comes.
	AdaptiveRuns bool
	// Minimise looks for a smaller crashing input, and shows the model that one.
	Minimise bool
	// Bisect looks for the commit that began the crash, and shows the model that one.
	Bisect bool
}

// Switches returns what the profile turns on.
func (c Checking) Switches() Switches {
	if c.Paper() {
		return Switches{History: true, Filter: true}
	}
	return Switches{
		Dossier: true, History: true, ExtraActions: true, Filter: true, SkipSmallFilter: true,
		CommitMessage: true, Retry: true, Review: true, ExtraChecks: true, AdaptiveRuns: true,
		Run: !c.NoSandbox, OneConversation: true, OneAtATime: true, ShareResults: true, Minimise: true,
		Bisect: true,
	}
}

// Switches returns what the profile turns on and no flag turns off.
func (s Settings) Switches() Switches {
	switches := s.Checking.Switches()
	switches.History = switches.History && !s.NoCommitSearch
	switches.Filter = switches.Filter && !s.NoFilter
	switches.Review = switches.Review && !s.NoReview
	switches.OneConversation = switches.OneConversation && (s.SynthesisModel == "" || s.SynthesisModel == s.Model)
	switches.OneAtATime = switches.OneAtATime && !s.All
	switches.Minimise = switches.Minimise && s.MinimiseTime > 0
	switches.Bisect = switches.Bisect && s.BisectTime > 0
	return switches
}

// Paper reports whether the profile is the published method. Switches tells what follows from that.
func (c Checking) Paper() bool { return c.Profile == paperProfile }
