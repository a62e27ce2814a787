package client

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/tines/tines/internal/smallfile"
)

// LoadPlace reads a cursor file. One that does not exist is the beginning.
func LoadPlace(path string) (p Place, err error) {
	text, err := smallfile.ReadRegular(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return p, err
	}
	if err := p.UnmarshalText(text); err != nil {
		return p, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}

// Save writes a cursor file, and returns once it would survive a power cut.
func (p Place) Save(path string) error {
	old, err := smallfile.ReadRegular(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	head, orders := p.text()
	text := slices.Concat(head, orders, []byte("\n"))
	switch {
	case bytes.Equal(old, text):
		return nil
	case len(old) == len(text) && bytes.Equal(old[len(head):], text[len(head):]):
		// Only the cursor has moved. It and the checksum lie in one sector, which a disk writes whole.
		return overwrite(path, head)
	}
	return smallfile.Replace(path, text)
}

func overwrite(path string, start []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.Write(start)
	return errors.Join(err, f.Sync(), f.Close())
}
