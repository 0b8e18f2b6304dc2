// Streams the hands of Unity's XR Hands package to handcue. Put it on the XR Origin.
using System;
using System.Collections.Generic;
using UnityEngine;
using UnityEngine.Events;
using UnityEngine.XR.Hands;

namespace Handcue
{
    public class HandcueXRHands : MonoBehaviour
    {
        public string url = "ws://127.0.0.1:8000/v1/stream";
        public string key = "";
        [Tooltip("More fields of `start`, as a JSON object.")]
        public string options = "{}";
        [Tooltip("The XR Origin's camera. Its local pose must be in the same space as the joints.")]
        public Transform head;
        public UnityEvent<string> onGesture = new();

        /// <summary>Every message, such as `engaged` and `hand`, on the main thread.</summary>
        public event Action<Json> Received;
        public HandcueClient Client { get; private set; }

        // The heading trails the head, or a glance would move a still hand as far as a swipe does.
        const float TrailSeconds = 1.5f;
        readonly List<XRHandSubsystem> subsystems = new();
        readonly List<Hand> hands = new();
        float? heading;

        void OnEnable()
        {
            // Wrist, palm and then the fingers, with z forward: XR Hands' order and axes are MRTK's.
            var more = options.Trim().Substring(1).TrimStart();
            Client = new HandcueClient(url, "{\"layout\":\"mrtk\"" + (more == "}" ? "" : ",") + more, key);
        }

        void OnDisable() => Client.Dispose();

        void Update()
        {
            if (head == null) head = Camera.main.transform;
            var yaw = head.localEulerAngles.y;
            heading = Mathf.LerpAngle(heading ?? yaw, yaw, 1 - Mathf.Exp(-Time.unscaledDeltaTime / TrailSeconds));
            hands.Clear();
            SubsystemManager.GetSubsystems(subsystems);
            if (subsystems.Find(x => x.running) is XRHandSubsystem subsystem)
            {
                Add(subsystem.leftHand, Side.Left);
                Add(subsystem.rightHand, Side.Right);
            }
            Client.Send(1000 * Time.unscaledTimeAsDouble, hands.ToArray());
            while (Client.TryReceive(out var message))
            {
                if (message["type"].Text == "gesture") onGesture.Invoke(message["label"].Text);
                if (message["type"].Text == "error") Debug.LogWarning(message["message"].Text);
                Received?.Invoke(message);
            }
        }

        void Add(XRHand hand, Side side)
        {
            if (!hand.isTracked) return;
            var (joints, facing) = (new List<float>(), Quaternion.Euler(0, -heading.Value, 0));
            for (var id = XRHandJointID.BeginMarker; id < XRHandJointID.EndMarker; id++)
            {
                var point = hand.GetJoint(id).TryGetPose(out var pose)
                    ? facing * (pose.position - head.localPosition)
                    : new Vector3(float.NaN, float.NaN, float.NaN);
                joints.AddRange(new[] { point.x, point.y, point.z });
            }
            hands.Add(new Hand(side, joints.ToArray(), (int)side));
        }
    }
}
