package engine

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"go.temporal.io/server/common/log/tag"
	"gopkg.in/natefinch/lumberjack.v2"
)

const logMegabytes = 5

func (e *engine) openLog() error {
	var out io.Writer = os.Stderr
	if e.Background {
		out = &lumberjack.Logger{Filename: e.Home.LogPath(), MaxSize: logMegabytes, MaxBackups: 1}
		// Standard error is a pipe to the command that started the engine, which will exit. A later write to
		// it must not kill the engine, and a crash must still be recorded.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		crashFile, err := os.OpenFile(e.Home.CrashPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return e.Home.WrapWriteError(err)
		}
		defer crashFile.Close()
		if err := debug.SetCrashOutput(crashFile, debug.CrashOptions{}); err != nil {
			return err
		}
	}
	e.log = slog.New(slog.NewTextHandler(out, &slog.HandlerOptions{Level: slog.LevelWarn}))
	slog.SetDefault(e.log)
	return nil
}

// serverLog logs the server's errors. It discards warnings, which concern cluster operators.
type serverLog struct{ server *server }

// fatalError is a failure on which Temporal would exit the process.
type fatalError struct{ error }

func (serverLog) Debug(string, ...tag.Tag) {}
func (serverLog) Info(string, ...tag.Tag)  {}
func (serverLog) Warn(string, ...tag.Tag)  {}

func (l serverLog) Error(message string, tags ...tag.Tag) {
	if l.server.stopping.Load() {
		return // the services log connection errors during shutdown
	}
	var fields []any
	for _, t := range tags {
		fields = append(fields, t.Key(), t.Value())
	}
	l.server.engine.log.Error(message, fields...)
	if err := newErrorFromLog(message, tags); isStorageError(err) {
		l.server.engine.stop(storageError{err})
	}
}

func (l serverLog) DPanic(message string, tags ...tag.Tag) { l.Error(message, tags...) }
func (l serverLog) Panic(message string, tags ...tag.Tag)  { l.Fatal(message, tags...) }
func (serverLog) Fatal(message string, tags ...tag.Tag) {
	panic(fatalError{newErrorFromLog(message, tags)})
}

func newErrorFromLog(message string, tags []tag.Tag) error {
	var cause any
	for _, t := range tags {
		if t.Key() == "error" {
			cause = t.Value()
		}
	}
	return fmt.Errorf("%s: %v", message, cause)
}
