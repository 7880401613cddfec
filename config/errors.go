package config

import "github.com/code-researcher/code-researcher/internal/fault"

// IsSetupError reports whether an error of any of this module's packages is one that only the user can cure,
// such as a wrong case file or a missing key. Its message then names the cause and the cure.
func IsSetupError(err error) bool { return fault.IsSetup(err) }
