package connection

import (
	"context"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// heartbeatRPCTimeout is well below every activity's heartbeat timeout.
const heartbeatRPCTimeout = 5 * time.Second

// newHeartbeatInterceptor ignores transient heartbeat RPC errors, so that activities continue while the
// server is slow or unreachable. By default the SDK cancels an activity whose heartbeat takes over a
// second, which repeats a billed call. If the server has timed out the activity, it reports that to
// the next heartbeat that reaches it.
func newHeartbeatInterceptor() grpc.DialOption {
	return grpc.WithChainUnaryInterceptor(func(ctx context.Context, method string, request, reply any,
		connection *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
		if _, isHeartbeat := request.(*workflowservice.RecordActivityTaskHeartbeatRequest); !isHeartbeat {
			return invoke(ctx, method, request, reply, connection, options...)
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), heartbeatRPCTimeout)
		defer cancel()
		err := invoke(ctx, method, request, reply, connection, options...)
		switch status.Code(err) {
		case codes.Unavailable, codes.DeadlineExceeded, codes.Canceled, codes.ResourceExhausted, codes.Aborted,
			codes.Internal, codes.Unknown:
			return nil
		default:
			return err
		}
	})
}
