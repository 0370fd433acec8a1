package jobs

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"nuruk/schemas/run"
)

// CheckSecrets names the secrets of a job that this process's environment lacks.
func CheckSecrets(p run.Placement) error {
	missing := slices.DeleteFunc(slices.Clone(p.Secrets), func(name string) bool { return os.Getenv(name) != "" })
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("the environment lacks %s; set each of train.secrets for the nuruk that starts the job",
		strings.Join(missing, ", "))
}

// WithoutSecrets returns a line of a job's log with the names of its secrets in place of their values.
func WithoutSecrets(p run.Placement, line string) string {
	for _, name := range p.Secrets {
		if value := os.Getenv(name); value != "" {
			line = strings.ReplaceAll(line, value, "$"+name)
		}
	}
	return line
}
