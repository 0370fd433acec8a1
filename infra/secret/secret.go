// Package secret encrypts the few secrets that must pass from one process to another through the store.
//
// The key never enters the store. It is NURUK_SECRET_KEY, or else a file in the home that is made on first need.
package secret

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"nuruk/infra/disk"
)

const (
	keyVariable = "NURUK_SECRET_KEY"
	// format begins every sealed text. Version 1 is AES-256-GCM, with the SHA-256 of the key, in base64.
	format = "sealed1:"
)

// ErrOtherKey means that a text was sealed by a process with another key.
var ErrOtherKey = errors.New(
	"it was sealed with another key; give every nuruk process the same " + keyVariable + ", and submit the recipe again")

// Seal encrypts a text. The empty one stays empty, and needs no key.
func Seal(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	aead, err := newCipher()
	if err != nil {
		return "", err
	}
	return format + base64.RawURLEncoding.EncodeToString(aead.Seal(nil, nil, []byte(text), nil)), nil
}

// Unseal returns the text that [Seal] was given.
func Unseal(sealed string) (string, error) {
	data, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(sealed, format))
	if err != nil {
		return "", fmt.Errorf("unseal a secret: %w", err)
	}
	aead, err := newCipher()
	if err != nil {
		return "", err
	}
	text, err := aead.Open(nil, nil, data, nil)
	if err != nil {
		return "", ErrOtherKey
	}
	return string(text), nil
}

func newCipher() (aead cipher.AEAD, err error) {
	key := os.Getenv(keyVariable)
	if key == "" {
		if key, err = homeKey(); err != nil {
			return nil, fmt.Errorf("keep a key in the home, for want of %s: %w", keyVariable, err)
		}
	}
	sum := sha256.Sum256([]byte(key))
	block, _ := aes.NewCipher(sum[:]) // the size is valid
	return cipher.NewGCMWithRandomNonce(block)
}

func homeKey() (string, error) {
	home, err := disk.Home()
	if err == nil {
		err = disk.MakePrivate(home)
	}
	if err != nil {
		return "", err
	}
	path := filepath.Join(home, "secret.key")
	unlock, err := disk.Lock(context.Background(), path+".lock", func() {})
	if err != nil {
		return "", err
	}
	defer unlock()
	key, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		key = []byte(rand.Text())
		err = renameio.WriteFile(path, key, 0o600)
	}
	return string(key), err
}
