package config

import (
	"time"

	"github.com/spf13/pflag"

	"github.com/code-researcher/code-researcher/config/internal/modelprofile"
	"github.com/code-researcher/code-researcher/internal/model"
)

// Checking holds the settings of the validator.
type Checking struct {
	// Runs is the least number of times that the reproducer is run on each build.
	Runs int `json:"runs"`
	// ConfidenceTime bounds the time spent on further runs, which only add confidence.
	ConfidenceTime time.Duration `json:"confidence_time_ns"`
	BuildTimeout   time.Duration `json:"build_timeout_ns"`
	// FuzzTime is how long a patched libFuzzer or AFL++ target is fuzzed. Zero turns that off.
	FuzzTime time.Duration `json:"fuzz_time_ns"`
	// MemoryMiB bounds the memory of a user-space reproducer.
	MemoryMiB int `json:"memory_mib"`
	// BuildMemoryMiB bounds the memory of a build or of the tests. Zero means three quarters of the machine's.
	BuildMemoryMiB int  `json:"build_memory_mib,omitempty"`
	NoSandbox      bool `json:"no_sandbox,omitempty"`
	// Profile is "full", or "paper" for nothing beyond the published method.
	Profile string `json:"profile"`
}

// Settings holds all the settings of a run. API keys are not among them: they stay in the worker's environment.
type Settings struct {
	Checking
	Model          string        `json:"model"`
	SynthesisModel string        `json:"synthesis_model,omitempty"`
	ModelTimeout   time.Duration `json:"model_timeout_ns"`
	// ModelProfile names the profile whose endpoint is asked, in the worker's own settings file.
	// Empty means the worker's endpoint.
	ModelProfile    string `json:"model_profile,omitempty"`
	ReasoningEffort string `json:"reasoning_effort,omitempty"`
	// ServiceTier is the provider's class of service, such as "flex". Empty leaves it to the provider.
	ServiceTier string `json:"service_tier,omitempty"`
	// MaxOutputTokens bounds one reply, with its reasoning. Zero sets no bound but that of MaxCost.
	MaxOutputTokens int `json:"max_output_tokens,omitempty"`

	Trajectories int  `json:"trajectories"`
	All          bool `json:"all,omitempty"`

	MaxCalls              int       `json:"max_calls"`
	Temperature           float32   `json:"temperature"`
	SynthesisTemperatures []float32 `json:"synthesis_temperatures"`
	ContextTokens         int       `json:"context_tokens"`
	Results               int       `json:"results"`
	ResultBytes           int       `json:"result_bytes"`
	ContextLines          int       `json:"context_lines"`
	CommitLines           int       `json:"commit_lines"`
	NoFilter              bool      `json:"no_filter,omitempty"`
	NoCommitSearch        bool      `json:"no_commit_search,omitempty"`

	// MinimiseTime bounds the search for a smaller crashing input. Zero turns that off.
	MinimiseTime time.Duration `json:"minimise_time_ns"`
	// BisectTime bounds the working time of the search for the commit that began the crash. Zero turns that off.
	BisectTime time.Duration `json:"bisect_time_ns"`

	// Retries is how often a rejected patch goes back to the model, with RetryCalls of research each time.
	Retries    int  `json:"retries"`
	RetryCalls int  `json:"retry_calls"`
	NoReview   bool `json:"no_review,omitempty"`
	// ChallengeCalls bounds the model calls of one challenge. Zero means one call, for a grade alone.
	ChallengeCalls int    `json:"challenge_calls"`
	Hint           string `json:"hint,omitempty"`
	// Disclosure is the line of the patch's message that names the tool. Empty leaves it out.
	Disclosure string `json:"disclosure,omitempty"`

	// MaxTokens is shared equally among the trajectories. MaxTime is each one's working time.
	MaxTokens int           `json:"max_tokens"`
	MaxTime   time.Duration `json:"max_time_ns"`
	// MaxCost is shared like MaxTokens, and zero sets no limit. The prices are those of a million tokens.
	MaxCost         float64 `json:"max_cost,omitempty"`
	PriceInput      float64 `json:"price_input,omitempty"`
	PriceCached     float64 `json:"price_cached,omitempty"`
	PriceCacheWrite float64 `json:"price_cache_write,omitempty"`
	PriceOutput     float64 `json:"price_output,omitempty"`
	// The synthesis model has the prices above unless it is given its own.
	SynthesisPriceInput      float64 `json:"synthesis_price_input,omitempty"`
	SynthesisPriceCached     float64 `json:"synthesis_price_cached,omitempty"`
	SynthesisPriceCacheWrite float64 `json:"synthesis_price_cache_write,omitempty"`
	SynthesisPriceOutput     float64 `json:"synthesis_price_output,omitempty"`
}

// Defaults returns the settings of a run with no flags. The model is Anthropic's if the environment chooses its API,
// and otherwise OpenAI's.
func Defaults() Settings {
	var s Settings
	s.AddFlags(pflag.NewFlagSet("", pflag.ContinueOnError))
	return s
}

// AddFlags gives each setting its default and a flag.
func (c *Checking) AddFlags(flags *pflag.FlagSet) {
	flags.IntVar(&c.Runs, "runs", 3, "the least number of runs of the reproducer on each build")
	flags.DurationVar(&c.ConfidenceTime, "confidence-time", 2*time.Minute,
		"the time allowed for more runs, on each build")
	flags.DurationVar(&c.BuildTimeout, "build-timeout", 3*time.Hour, "the limit on one build or one run of the tests")
	flags.DurationVar(&c.FuzzTime, "fuzz-time", 30*time.Second,
		"how long to fuzz a patched libFuzzer or AFL++ target; 0 turns that off")
	flags.IntVar(&c.MemoryMiB, "max-memory", 4096, "the limit on a reproducer's memory, in MiB")
	flags.IntVar(&c.BuildMemoryMiB, "max-build-memory", 0,
		"the limit on the memory of a build or the tests, in MiB (default: three quarters of the machine's)")
	flags.BoolVar(&c.NoSandbox, "no-sandbox", false, "run builds and model-written code without bubblewrap")
	flags.StringVar(&c.Profile, "profile", fullProfile, "full, or paper for nothing beyond the published method")
}

// AddFlags gives each setting its default and a flag.
func (s *Settings) AddFlags(flags *pflag.FlagSet) {
	s.Checking.AddFlags(flags)
	s.addModelFlags(flags)
	s.addResearchFlags(flags)
	s.addBudgetFlags(flags)
}

func (s *Settings) addModelFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.ModelProfile, modelprofile.Flag, "", modelprofile.Usage)
	flags.StringVar(&s.Model, "model", model.DefaultName(), "the model that researches")
	flags.StringVar(&s.SynthesisModel, "synthesis-model", "", "the model that writes the patch (default --model)")
	flags.DurationVar(&s.ModelTimeout, "model-timeout", 10*time.Minute, "the limit on one model call")
	flags.StringVar(&s.ReasoningEffort, "reasoning-effort", "",
		"how hard a reasoning model thinks, such as low, medium or high (default: the model's)")
	flags.StringVar(&s.ServiceTier, "service-tier", "",
		"the provider's class of service, such as flex, which is slower and cheaper (default: the provider's)")
	flags.IntVar(&s.MaxOutputTokens, "max-output-tokens", 0,
		"the cap on a reply, with its reasoning (default: the server's)")
}

func (s *Settings) addResearchFlags(flags *pflag.FlagSet) {
	flags.IntVarP(&s.Trajectories, "trajectories", "k", 5,
		"the most attempts; each starts when the one before it fails or leaves a doubt")
	flags.BoolVar(&s.All, "all", false, "start all the trajectories at once, and let each finish")
	flags.IntVar(&s.MaxCalls, "max-calls", 15, "the most model calls in a trajectory's analysis")
	flags.Float32Var(&s.Temperature, "temperature", 0.6, "the temperature of analysis")
	flags.Float32SliceVar(&s.SynthesisTemperatures, "synthesis-temperatures", []float32{0, 0.3, 0.6},
		"one temperature for each try at a well-formed patch")
	flags.Lookup("synthesis-temperatures").DefValue = "0,0.3,0.6"
	flags.IntVar(&s.ContextTokens, "context-tokens", 50_000, "the cap on a prompt")
	flags.IntVar(&s.Results, "results", 5, "the matches or commits that a search shows")
	flags.IntVar(&s.ResultBytes, "result-bytes", 9000, "the limit on all the results of one reply; 0 sets none")
	flags.IntVar(&s.ContextLines, "context-lines", 2, "the lines shown on each side of a match")
	flags.IntVar(&s.CommitLines, "commit-lines", 100, "the lines shown of each commit")
	flags.BoolVar(&s.NoFilter, "no-filter", false, "give synthesis the whole memory")
	flags.BoolVar(&s.NoCommitSearch, "no-commit-search", false, "keep the commit history from the model")
	flags.DurationVar(&s.MinimiseTime, "minimise-time", 30*time.Second,
		"how long to look for a smaller input with the same crash; 0 turns that off")
	flags.DurationVar(&s.BisectTime, "bisect-time", 5*time.Minute,
		"how long to look for the commit that began the crash, beside the research; 0 turns that off")
	flags.IntVar(&s.Retries, "retries", 2, "how often a rejected or doubted patch goes back to the model")
	flags.IntVar(&s.RetryCalls, "retry-calls", 4, "the most model calls in the analysis after a rejection")
	flags.BoolVar(&s.NoReview, "no-review", false, "do not have a model try to break an accepted patch")
	flags.IntVar(&s.ChallengeCalls, "challenge-calls", 6, "the most model calls in one attempt to break a patch")
	flags.StringVar(&s.Hint, "hint", "", "advice that every trajectory reads")
	flags.StringVar(&s.Disclosure, "disclosure", "Assisted-by: LLM code-researcher",
		"the line of the patch's message that names the tool")
}

func (s *Settings) addBudgetFlags(flags *pflag.FlagSet) {
	flags.IntVar(&s.MaxTokens, "max-tokens", 5_000_000, "the run's token budget, shared equally among the trajectories")
	flags.DurationVar(&s.MaxTime, "max-time", 4*time.Hour, "each trajectory's budget of working time")
	flags.Float64Var(&s.MaxCost, "max-cost", 0, "the run's budget of money, shared like --max-tokens; needs the prices")
	flags.Float64Var(&s.PriceInput, "price-input", 0, "the price of a million prompt tokens")
	flags.Float64Var(&s.PriceCached, "price-cached", 0,
		"the price of a million cached prompt tokens (default --price-input)")
	flags.Float64Var(&s.PriceCacheWrite, "price-cache-write", 0,
		"the price of a million prompt tokens written to the cache (default 1.25 times --price-input)")
	flags.Float64Var(&s.PriceOutput, "price-output", 0, "the price of a million completion tokens")
	flags.Float64Var(&s.SynthesisPriceInput, "synthesis-price-input", 0, "--price-input for --synthesis-model")
	flags.Float64Var(&s.SynthesisPriceCached, "synthesis-price-cached", 0, "--price-cached for --synthesis-model")
	flags.Float64Var(&s.SynthesisPriceCacheWrite, "synthesis-price-cache-write", 0,
		"--price-cache-write for --synthesis-model")
	flags.Float64Var(&s.SynthesisPriceOutput, "synthesis-price-output", 0, "--price-output for --synthesis-model")
}
