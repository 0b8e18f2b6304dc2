// As much of Unity as the component uses, after its documentation.
using System;
using System.Collections.Generic;

namespace UnityEngine
{
    public record Vector3(float x, float y, float z)
    {
        public static Vector3 operator -(Vector3 a, Vector3 b) => new(a.x - b.x, a.y - b.y, a.z - b.z);
    }

    public record Quaternion(float Radians)
    {
        public static Quaternion Euler(float x, float y, float z) => new(y * MathF.PI / 180);

        // Left-handed: a quarter turn takes forward (z) to the right (x).
        public static Vector3 operator *(Quaternion q, Vector3 v)
        {
            var (sin, cos) = MathF.SinCos(q.Radians);
            return new(cos * v.x + sin * v.z, v.y, cos * v.z - sin * v.x);
        }
    }

    public record Pose(Vector3 position);
    public record Transform(Vector3 localPosition, Vector3 localEulerAngles);
    public class MonoBehaviour { }
    public class TooltipAttribute : Attribute { public TooltipAttribute(string text) { } }
    public class Camera { public static Camera main = new(); public Transform transform; }
    public static class Debug { public static void LogWarning(string text) => Console.Error.WriteLine(text); }
    public static class Time { public static double unscaledTimeAsDouble; public static float unscaledDeltaTime = 0.03f; }

    public static class Mathf
    {
        public static float Exp(float x) => MathF.Exp(x);
        public static float LerpAngle(float a, float b, float share) => a + share * MathF.IEEERemainder(b - a, 360);
    }

    public static class SubsystemManager
    {
        public static XR.Hands.XRHandSubsystem Hands = new();

        public static void GetSubsystems(List<XR.Hands.XRHandSubsystem> found)
        {
            found.Clear();
            found.Add(Hands);
        }
    }
}

namespace UnityEngine.Events
{
    public class UnityEvent<T> { public void Invoke(T value) => Console.WriteLine(value); }
}

namespace UnityEngine.XR.Hands
{
    public enum XRHandJointID { BeginMarker = 1, EndMarker = 27 }

    public record XRHandJoint(Vector3 Position)
    {
        public bool TryGetPose(out Pose pose) => (pose = new(Position)).position != null;
    }

    public record XRHand(Vector3[] Joints)
    {
        public bool isTracked => Joints != null;
        public XRHandJoint GetJoint(XRHandJointID id) => new(Joints[(int)id - 1]);
    }

    public class XRHandSubsystem
    {
        public bool running = true;
        public XRHand leftHand = new(Joints: null), rightHand;
    }
}
