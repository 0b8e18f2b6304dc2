// A client for handcue's WebSocket, with no dependencies: C# 9 and .NET Standard 2.1, as in Unity.
//
//     using var client = new HandcueClient("ws://127.0.0.1:8000/v1/stream", "{\"layout\": \"mrtk\"}");
//     client.Send(milliseconds, new Hand(Side.Right, joints));      // for every frame
//     while (client.TryReceive(out var message)) { ... }            // on any thread
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Net.WebSockets;
using System.Text;
using System.Threading;
using System.Threading.Tasks;

namespace Handcue
{
    public enum Side { Unknown, Left, Right }

    public readonly struct Hand
    {
        public readonly Side Side;
        public readonly float[] Joints;
        public readonly int Id;

        /// <param name="joints">x, y and z of each joint, in the layout's order.</param>
        public Hand(Side side, float[] joints, int id = -1) => (Side, Joints, Id) = (side, joints, id);
    }

    /// <summary>Streams frames in the background, and reconnects whenever the connection is lost.</summary>
    public sealed class HandcueClient : IDisposable
    {
        // An older frame is dropped: a late gesture is worse than a missed one.
        const int StaleMs = 500, RetryMs = 1000, ConnectMs = 5000, MostWaiting = 1024;
        static readonly string[] Refusals = { "bad_option", "unknown_set", "unknown_label", "clips_only" };

        readonly Uri url;
        readonly string key;
        readonly Stopwatch clock = Stopwatch.StartNew();
        readonly ConcurrentQueue<(long At, byte[] Frame, string Text)> waiting = new();
        readonly ConcurrentQueue<Json> received = new();
        readonly SemaphoreSlim news = new(0);
        readonly CancellationTokenSource disposed = new();
        readonly Task running;
        Dictionary<string, Json> options;
        Json engaged;
        volatile bool isEnding;

        /// <summary>Whether the server has said `ready` on the present connection.</summary>
        public bool IsReady { get; private set; }

        /// <summary>Why the server turned down the key or the options, after which it is not tried again.</summary>
        public string Refusal { get; private set; }

        /// <param name="options">The fields of `start`, as a JSON object.</param>
        public HandcueClient(string url, string options, string key = null)
        {
            (this.url, this.key, this.options) = (new Uri(url), key, Json.Parse(options).Fields);
            running = Task.Run(Run);
        }

        /// <summary>Queues a frame, and never waits. Send one with no hands too, so that time moves.</summary>
        public void Send(double milliseconds, params Hand[] hands)
        {
            if (waiting.Count >= MostWaiting) return;
            var bytes = new MemoryStream();
            var writer = new BinaryWriter(bytes);
            writer.Write(milliseconds);
            writer.Write(hands.Length);
            foreach (var hand in hands)
            {
                writer.Write(hand.Id);
                writer.Write((int)hand.Side);
                foreach (var value in hand.Joints) writer.Write(value);
            }
            Queue(bytes.ToArray(), null);
        }

        /// <summary>Changes options from the next frame on, and in later connections.</summary>
        public void Configure(string changes)
        {
            var fields = Json.Parse(changes).Fields;
            var set = options.TryGetValue("gestures", out var name) ? name.Text : "default";
            var isNewSet = fields.TryGetValue("gestures", out name) && name.Text != set;
            // As on the server, a change of set clears what named its labels.
            bool NamesLabels(string field, Json value) =>
                field is "only" or "also" || (field is "sensitivity" or "hold_ms" && value.Fields != null);
            var kept = options.Where(x => !fields.ContainsKey(x.Key) && !(isNewSet && NamesLabels(x.Key, x.Value)));
            options = kept.Concat(fields).ToDictionary(x => x.Key, x => x.Value);
            Queue(null, Message("configure", fields));
        }

        /// <summary>Takes the next of the server's messages. Call it often, as in Unity's Update.</summary>
        public bool TryReceive(out Json message) => received.TryDequeue(out message);

        /// <summary>Ends the gesture under way. The last events and `summary` can then be received.</summary>
        public Task EndAsync()
        {
            isEnding = true;
            Queue(null, "{\"type\":\"end\"}");
            return running;
        }

        /// <summary>Closes at once.</summary>
        public void Dispose() => disposed.Cancel();

        void Queue(byte[] frame, string text)
        {
            waiting.Enqueue((clock.ElapsedMilliseconds, frame, text));
            news.Release();
        }

        static string Message(string type, Dictionary<string, Json> fields) =>
            $"{{\"type\":\"{type}\"{string.Concat(fields.Select(x => $",{Json.Quote(x.Key)}:{x.Value}"))}}}";

        async Task Run()
        {
            do
            {
                using var socket = new ClientWebSocket();
                using var over = CancellationTokenSource.CreateLinkedTokenSource(disposed.Token);
                var sending = Task.CompletedTask;
                try
                {
                    // With this, a refused key is explained in an `error`, which a status code would not be.
                    socket.Options.AddSubProtocol("handcue");
                    if (!string.IsNullOrEmpty(key)) socket.Options.SetRequestHeader("Authorization", $"Bearer {key}");
                    over.CancelAfter(ConnectMs);
                    await socket.ConnectAsync(url, over.Token);
                    over.CancelAfter(Timeout.Infinite);
                    sending = SendWaiting(socket, over.Token);
                    await Receive(socket, over.Token);
                }
                catch (Exception error) when (error is WebSocketException or IOException or OperationCanceledException) { }
                over.Cancel();
                await Task.WhenAny(sending);
                IsReady = false;
                Disengage();
                if (Refusal != null || isEnding) return;
                await Task.WhenAny(Task.Delay(RetryMs, disposed.Token));
                // Its changes are in `options`, and its frames are stale.
                while (!isEnding && waiting.TryDequeue(out _)) { }
            } while (!disposed.IsCancellationRequested);
        }

        async Task SendWaiting(WebSocket socket, CancellationToken over)
        {
            Task SendText(string text) =>
                socket.SendAsync(Encoding.UTF8.GetBytes(text), WebSocketMessageType.Text, true, over);

            await SendText(Message("start", options));
            while (true)
            {
                await news.WaitAsync(over);
                if (!waiting.TryDequeue(out var next)) continue;
                if (next.Text != null) await SendText(next.Text);
                else if (clock.ElapsedMilliseconds - next.At < StaleMs)
                    await socket.SendAsync(next.Frame, WebSocketMessageType.Binary, true, over);
            }
        }

        async Task Receive(WebSocket socket, CancellationToken over)
        {
            var (buffer, text, reason) = (new byte[4096], new MemoryStream(), "Refused.");
            while (Refusal == null)
            {
                var part = await socket.ReceiveAsync(new ArraySegment<byte>(buffer), over);
                if (part.MessageType == WebSocketMessageType.Close)
                {
                    if (part.CloseStatus == WebSocketCloseStatus.PolicyViolation) Refusal = reason;
                    await socket.CloseOutputAsync(WebSocketCloseStatus.NormalClosure, "", over);
                    return;
                }
                text.Write(buffer, 0, part.Count);
                if (!part.EndOfMessage) continue;
                var message = Json.Parse(Encoding.UTF8.GetString(text.ToArray()));
                text.SetLength(0);
                var type = message["type"].Text;
                IsReady |= type == "ready";
                if (type is "engaged" or "disengaged") engaged = type == "engaged" ? message : null;
                if (type == "error") reason = message["message"].Text;
                received.Enqueue(message);
                if (type == "error" && Refusals.Contains(message["code"].Text)) Refusal = reason;
            }
        }

        /// <summary>The server cannot say that a lost stream has gone to sleep.</summary>
        void Disengage()
        {
            if (engaged == null) return;
            var fields = engaged.Fields.Where(x => x.Key != "type").ToDictionary(x => x.Key, x => x.Value);
            fields["reason"] = Json.Parse("\"stream\"");
            received.Enqueue(Json.Parse(Message("disengaged", fields)));
            engaged = null;
        }
    }
}
