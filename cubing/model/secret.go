package model

import (
	"path"
	"regexp"

	"livecube/internal/secret"
)

// Secret says where the server finds a password, a token or a key. A cube holds
// only the place, never the value.
type Secret = secret.Ref

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// readSecret reads {env: NAME} or {file: PATH}, named by what; nil gives the zero
// Secret. Its errors quote nothing, as the mistake may be the secret itself.
func (b *builder) readSecret(n *node, what string) (Secret, error) {
	if n == nil {
		return Secret{}, nil
	}
	var s Secret
	switch env, file := n.get("env"), n.get("file"); {
	case len(n.keys) != 1 || env == nil && file == nil:
		return s, n.errorf("%s must not be written in the cube file, which is stored and shown", what).
			WithHint("Write {env: NAME} or {file: PATH}, and start the server with --secret-env NAME or --secret-dir FOLDER.")
	case env != nil && variableName.MatchString(env.text):
		s.Env = env.text
	case env != nil:
		return s, n.errorf("the env of %s must be the name of a variable", what)
	case path.IsAbs(file.text):
		s.File = file.text
	default:
		return s, n.errorf("the file of %s must be an absolute path on the server", what)
	}
	b.Secrets = append(b.Secrets, s)
	return s, nil
}
