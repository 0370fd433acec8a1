package recipe

import (
	"fmt"
	"regexp"
)

var (
	// secretName matches within words, for the likes of WANDB_APIKEY and PGPASSWORD.
	secretName = regexp.MustCompile(
		`(?i)TOKEN($|_)|SECRET|PASSW|PASSPHRASE|CREDENTIAL|WEBHOOK|(API|ACCESS|PRIVATE)KEY|(^|_)(PASS|PWD|KEY|JWT|AUTH|PAT|DSN|COOKIE)($|_)`)
	// secretValue matches a URL with a login or a query, a connection string with a password, and well-known forms of keys.
	secretValue = regexp.MustCompile(
		`(?i)://\S*[@?]|^[^\s:@/]+:[^\s@]+@|(password|pwd|token|secret|api[-_]?key)\s*[=:]|bearer\s|^(hf_|sk-|ghp_)\S{16}|PRIVATE KEY`)
)

// variables refuses what looks secret in env. Its messages quote no value.
func (v *validator) variables(t *Train) {
	for name, value := range t.Env {
		place := "train.env." + name
		v.require(variableName.MatchString(name), place, "is not a variable name")
		v.require(!secretName.MatchString(name) && !secretValue.MatchString(value), place,
			"would be stored with the run, and looks secret; set it in nuruk's own environment, and name it in train.secrets")
	}
	for i, name := range t.Secrets {
		place := fmt.Sprintf("train.secrets[%d]", i)
		_, given := t.Env[name]
		v.require(variableName.MatchString(name), place, "must be a variable's name, not its value")
		v.require(!given, place, "is in train.env too")
	}
}
