package logstore

import (
	"errors"
	"fmt"
	"io/fs"
)

var (
	errGone          = errors.New("the log was deleted or moved")
	errSpareReplaced = errors.New("another file has taken the spare's place")
)

// checkPath returns nil if the next run would open this file. It needs syncing held.
func (l *Log) checkPath() error {
	named, err := l.file.IsAt(l.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s: %w", l.path, errGone)
	case err == nil && !named:
		return fmt.Errorf("%s: %w", l.path, ErrReplaced)
	}
	return err
}

// confirmPath is checkPath as a step of a sync. A log that is gone has no fault yet,
// and takes records while it is written out again.
func (l *Log) confirmPath() error {
	err := l.checkPath()
	if err == nil || errors.Is(err, errGone) {
		return err
	}
	return l.finishSync(0, 0, err)
}

// save is commit, and writes the log out again if it is gone.
func (l *Log) save() error {
	if err := l.commit(); !errors.Is(err, errGone) {
		return err
	}
	l.rewriting.Lock()
	defer l.rewriting.Unlock()
	return l.commitOrRestore()
}

// commitOrRestore needs rewriting held.
func (l *Log) commitOrRestore() error {
	gone := l.commit()
	if !errors.Is(gone, errGone) {
		return gone
	}
	if err := l.compact(); err != nil {
		l.syncing.Lock()
		defer l.syncing.Unlock()
		return l.finishSync(0, 0, fmt.Errorf("%w, and cannot be written again: %w", gone, err))
	}
	l.mu.Lock()
	l.stats.Fault = nil // that of an earlier compaction
	l.mu.Unlock()
	return l.commit()
}

// ensureSpare opens the spare, afresh if it is no longer at its path. It needs syncing held.
func (l *Log) ensureSpare() error {
	l.allocating.Lock()
	defer l.allocating.Unlock()
	s := &l.space
	if s.spare != nil {
		named, err := s.spare.IsAt(l.path + spareSuffix)
		if named || err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		s.spare.Close()
		l.mu.Lock()
		s.spare, s.held.spare = nil, 0
		l.mu.Unlock()
	}
	return l.openSpare()
}

// copyOwner gives the spare the log's owner, unless the log is gone.
func (l *Log) copyOwner() error {
	if err := l.disk.CopyOwner(l.path, l.path+spareSuffix); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
