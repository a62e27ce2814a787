package service

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/tines/tines"
	"github.com/tines/tines/client"
	"github.com/tines/tines/internal/jsonfile"
	"github.com/tines/tines/internal/smallfile"
	"github.com/tines/tines/robot"
	"github.com/tines/tines/transport/secure"
)

// identitySuffix names the file beside the log that holds a node's signing key.
const identitySuffix = ".identity"

// WriteFleetKey writes a new fleet key to a file, which must not exist.
func WriteFleetKey(path string) error { return writeKeys(path, secure.NewKey()) }

func writeKeys(path string, keys ...secure.Key) error {
	var text []byte
	for _, key := range keys {
		text = fmt.Appendf(text, "%x\n", key[:])
	}
	return createSecret(path, text)
}

// readFleetKeys reads a key file, and first makes one if there is none.
func readFleetKeys(path string) (keys []secure.Key, created bool, err error) {
	text, created, err := readOrCreate(path, WriteFleetKey)
	if err != nil {
		return nil, false, err
	}
	if keys, err = secure.ParseKeys(text); err != nil {
		return nil, false, fmt.Errorf("%w: %s: %w", ErrConfig, path, err)
	}
	return keys, created, nil
}

func (c *Config) fleetKeys(logger *slog.Logger) ([]secure.Key, error) {
	if !c.needsKeyFile() {
		return c.FleetKeys, nil
	}
	keys, created, err := readFleetKeys(c.KeyPath)
	if created {
		logger.Warn("made a new fleet key: only robots that have it can talk to this one", "path", c.KeyPath,
			"next", "copy this file to the key_path of each other robot (scp -p), or put the fleet's key here, and restart them")
	}
	return keys, err
}

func (c *Config) identity() (tines.NodeID, ed25519.PrivateKey, error) {
	seed := c.SigningKey
	if seed == nil {
		path := c.LogPath + identitySuffix
		text, _, err := readOrCreate(path, func(path string) error { return createSecret(path, fmt.Appendf(nil, "%x\n", []byte(newSeed()))) })
		if err != nil {
			return tines.NodeID{}, nil, err
		}
		if seed = parseSeed(text); seed == nil {
			return tines.NodeID{}, nil, fmt.Errorf("%s must hold 64 hex digits; restore it, or delete it to become a new node", path)
		}
	}
	key := ed25519.NewKeyFromSeed(seed)
	if c.NodeID != nil {
		return *c.NodeID, key, nil
	}
	return robot.IDOfKey(robot.PublicKey(key)), key, nil
}

func newSeed() client.Hex {
	seed := make(client.Hex, ed25519.SeedSize)
	rand.Read(seed)
	return seed
}

func parseSeed(text []byte) (seed client.Hex) {
	if seed.UnmarshalText(bytes.TrimSpace(jsonfile.UTF8(text))) != nil || len(seed) != ed25519.SeedSize {
		return nil
	}
	return seed
}

func readOrCreate(path string, create func(path string) error) (text []byte, created bool, err error) {
	text, err = smallfile.Read(path)
	if errors.Is(err, smallfile.ErrUnfit) {
		return nil, false, fmt.Errorf("%w: %w", ErrConfig, err)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return text, false, err
	}
	// Another service that shares the file may get there first.
	if err = create(path); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, false, err
	}
	created = err == nil
	text, err = smallfile.Read(path)
	return text, created, err
}

// createSecret makes a private file appear whole and durable, and never replaces one.
func createSecret(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	f, err := os.CreateTemp(dir.Name(), ".tines-*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(data)
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Link(f.Name(), path); err != nil {
		return &fs.PathError{Op: "create", Path: path, Err: errors.Unwrap(err)}
	}
	return dir.Sync()
}
