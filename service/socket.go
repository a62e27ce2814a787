package service

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func (s *Service) serveSocket() error {
	listener, err := listen(s.cfg.SocketPath, s.cfg.SocketGroup)
	if err != nil {
		return err
	}
	s.tasks.Go(func() {
		<-s.ctx.Done()
		os.Remove(s.cfg.SocketPath)
		listener.Close()
	})
	s.tasks.Go(func() {
		for s.ctx.Err() == nil {
			socket, err := listener.Accept()
			if err != nil { // closed, or out of file descriptors for now
				select {
				case <-s.ctx.Done():
				case <-time.After(50 * time.Millisecond):
				}
				continue
			}
			s.tasks.Go(func() {
				defer socket.Close()
				defer context.AfterFunc(s.ctx, func() { socket.Close() })()
				newSession(s, socket).run()
			})
		}
	})
	return nil
}

// listen sets the socket's mode before it listens, so that nobody slips in first.
func listen(path, group string) (_ net.Listener, err error) {
	gid, err := groupID(group)
	if err != nil {
		return nil, err
	}
	dirMode, mode := fs.FileMode(0o700), fs.FileMode(0o600)
	if group != "" {
		dirMode, mode = 0o711, 0o660
	}
	if err := os.MkdirAll(filepath.Dir(path), dirMode); err != nil {
		return nil, err
	}
	if err := removeStale(path); err != nil {
		return nil, err
	}
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	unix.CloseOnExec(fd)
	f := os.NewFile(uintptr(fd), path)
	defer f.Close()
	if path[0] == '@' {
		path = "./" + path // an abstract socket would have no mode at all
	}
	if err := unix.Bind(fd, &unix.SockaddrUnix{Name: path}); err != nil {
		return nil, &fs.PathError{Op: "listen on", Path: path, Err: err}
	}
	if err := errors.Join(os.Chown(path, -1, gid), os.Chmod(path, mode)); err != nil {
		os.Remove(path)
		return nil, fmt.Errorf("socket_group: the service's user must belong to the group: %w", err)
	}
	if err := unix.Listen(fd, unix.SOMAXCONN); err != nil {
		return nil, err
	}
	return net.FileListener(f)
}

func groupID(group string) (int, error) {
	if group == "" {
		return -1, nil
	}
	if g, err := user.LookupGroup(group); err == nil {
		group = g.Gid
	}
	gid, err := strconv.ParseUint(group, 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%w: socket_group: there is no group %q", ErrConfig, group)
	}
	return int(gid), nil
}

// removeStale deletes only a socket that nothing listens on.
func removeStale(path string) error {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Mode().Type() != fs.ModeSocket:
		return fmt.Errorf("%w: socket_path: %s exists and is not a socket", ErrConfig, path)
	}
	conn, err := net.Dial("unix", path)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return os.Remove(path)
	}
	if err == nil {
		conn.Close()
	}
	return fmt.Errorf("another service is listening on %s; stop it, or give this one its own socket_path", path)
}
